"""Changes and trends in a signal, as river components."""
