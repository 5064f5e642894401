"""Scanning large JSON documents in chunks. Nothing here knows what the records mean."""
