"""Every format other than COCO. Each reader ends in the same `Labels`."""
