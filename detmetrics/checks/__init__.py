"""Checking and repairing a COCO file before it is submitted."""
