"""The stages between a source's bytes and a table's cells."""
