"""Semantic segmentation: label maps in, a result out. Nothing here reads a file."""
