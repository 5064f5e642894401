"""The entry points. They wire reading, scoring and checks together."""
