"""The planner that needs no model: it reads the phrasings that capabilities declare."""
