"""After the number: thresholds, errors and comparisons, all read from the stored matches."""
