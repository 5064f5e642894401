"""Readers. Each format ends in the same tables."""
