"""Benchmarks: `python -m bench --data FOLDER`."""
