"""AC optimal power flow: the formulation, two solvers for it, and explanations."""
