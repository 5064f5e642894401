"""Statistics on plain arrays, shared by detection, label maps and the general scores."""
