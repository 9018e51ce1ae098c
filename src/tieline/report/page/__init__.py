"""A study as one HTML page, and a result as HTML for a notebook."""
