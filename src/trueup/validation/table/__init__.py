"""A frame, read and checked."""
