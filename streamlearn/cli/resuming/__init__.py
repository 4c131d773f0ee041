"""`--state`: checkpoints of a job, of its place in the input and of its output."""
