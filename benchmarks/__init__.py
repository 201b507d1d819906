"""Measurements of speed, memory and recall. See docs/performance.md."""
