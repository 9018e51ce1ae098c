"""Stored results as people read them: text, plots and the HTML page."""
