"""All reading. Each format has a file, and ends in the same tables."""
