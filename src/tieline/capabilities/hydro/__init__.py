"""Hydrothermal scheduling: policies, their simulation, water values and what-ifs."""
