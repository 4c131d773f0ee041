"""Checking and converting what callers pass in, before any state changes."""
