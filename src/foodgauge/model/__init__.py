"""The model file, and prediction from it."""
