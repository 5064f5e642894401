"""What the detection formats other than COCO share, from their files to their regions."""
