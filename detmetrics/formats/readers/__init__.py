"""One file for each detection format other than COCO.

Each has a `read(source)` that lists every reading that the files allow, and none if they are in
another format. It does not choose among them.
"""
