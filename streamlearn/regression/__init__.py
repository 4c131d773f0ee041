"""Regressors whose local models merge."""
