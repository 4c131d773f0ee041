"""Balltrees, and what is built on them."""
