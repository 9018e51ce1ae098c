"""Edits to the grid that solve again, and show before and after."""
