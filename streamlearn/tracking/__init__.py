"""Trackers: streams of points in, settled pieces out."""
