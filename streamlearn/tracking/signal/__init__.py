"""One value over time, as polynomial pieces."""
