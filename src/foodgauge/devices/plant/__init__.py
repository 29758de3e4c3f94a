"""The links over which results reach a plant."""
