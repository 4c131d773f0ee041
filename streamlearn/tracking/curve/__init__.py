"""Curves in any dimension, as joined lines and cubic Béziers."""
