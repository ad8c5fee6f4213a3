"""Values that cross process boundaries: the codec, their display, and one adapter per library."""
