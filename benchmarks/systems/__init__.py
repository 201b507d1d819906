"""How each system is searched: Backscroll through its library, and the peers as a `Peer`."""
