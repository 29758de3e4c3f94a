"""The types that every other package passes around."""
