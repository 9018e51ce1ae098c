"""Ask power-system questions in plain language and get checked answers from real solvers."""
