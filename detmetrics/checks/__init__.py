"""Diagnoses and repairs: in depth for `check`, and from a sample for every evaluation."""
