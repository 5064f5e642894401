"""Boxes and masks, and how much they overlap."""
