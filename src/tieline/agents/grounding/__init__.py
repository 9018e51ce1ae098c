"""Turns a model's draft into an answer whose every figure is stored, or says why it cannot."""
