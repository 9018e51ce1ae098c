"""The preventive N-1 dispatch."""
