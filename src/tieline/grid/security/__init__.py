"""Contingency analysis: outages, their sweep, and what it finds."""
