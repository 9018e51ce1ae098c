"""The analyst that is a program. It imports no case, solver or study: it has only its tools."""
