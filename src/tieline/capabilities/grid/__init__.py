"""Capabilities of the grid."""
