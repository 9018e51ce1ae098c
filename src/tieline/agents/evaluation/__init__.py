"""Scores the built-in planner and language models on a suite of tasks."""
