"""Bringing two inputs together: which images, classes and files are the same."""
