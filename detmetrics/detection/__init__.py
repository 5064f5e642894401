"""Average precision: tables -> ranking -> overlaps -> matches -> curves -> result."""
