"""Capabilities of the study itself, whichever field it is about."""
