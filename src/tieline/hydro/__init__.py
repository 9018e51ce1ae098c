"""Hydrothermal scheduling: cases, inflow models, policies, SDDP and simulation."""
