"""Average precision: tables in, a result out. Nothing here reads a file."""
