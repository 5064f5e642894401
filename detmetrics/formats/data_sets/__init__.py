"""Data sets and runs as they lie on disk: where the labels and the predictions are."""
