"""Label maps: semantic segmentation and panoptic quality."""
