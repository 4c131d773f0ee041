"""Gaussian pieces, and the models that stand on them."""
