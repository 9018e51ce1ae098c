"""Small linear programs with a pool of cuts, solved for many values of their parameters."""
