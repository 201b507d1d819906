"""Backscroll and its two peers, behind one interface."""
