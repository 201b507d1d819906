"""The fictional server that `backscroll demo` shows. It may import access and the library."""
