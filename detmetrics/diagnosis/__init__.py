"""Likely causes of a ruined score, from a sample. `evaluate` and `check` share them."""
