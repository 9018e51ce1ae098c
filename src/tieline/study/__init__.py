"""A study: its cases, edit log, calls, results and conversation, in one SQLite file."""
