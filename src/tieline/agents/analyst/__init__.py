"""Analysts that build a hydrothermal policy through the blind capabilities alone."""
