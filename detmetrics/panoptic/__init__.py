"""Panoptic quality: segments and pixel counts in, a result out. Nothing here reads a file."""
