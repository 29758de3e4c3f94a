"""Pure functions from RGB arrays to items and their measurements."""
