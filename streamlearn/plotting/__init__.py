"""Pictures of points and pieces. Only the modules that draw import matplotlib."""
