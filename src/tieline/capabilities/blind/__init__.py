"""What a planning analyst may see and do, and the record of experiments with it."""
