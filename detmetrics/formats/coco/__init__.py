"""COCO JSON: input -> records as written -> validated tables."""
