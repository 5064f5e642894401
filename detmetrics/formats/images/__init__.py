"""Image files: the pixels of label maps, and the sizes of photographs."""
