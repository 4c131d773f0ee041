"""Compiled arithmetic that several kinds of piece share."""
