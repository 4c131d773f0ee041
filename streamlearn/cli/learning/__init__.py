"""What `learn` and `predict` are made of. `plan`, `encoding` and `models` do no reading."""
