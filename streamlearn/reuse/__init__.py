"""Reusing classifiers that were trained for other tasks (Bollacker and Ghosh, 1997)."""
