"""The work of `streamlearn curve`: its formats, and a tracker for each curve."""
