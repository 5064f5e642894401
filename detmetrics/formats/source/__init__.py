"""The bytes of an input, wherever they are: in a file, a gzip file, a zip archive or a pipe."""
