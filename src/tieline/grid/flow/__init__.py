"""Power flow: AC by Newton's method on many outages at once, and DC."""
