"""The checks behind `backscroll doctor`."""
