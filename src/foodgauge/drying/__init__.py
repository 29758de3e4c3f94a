"""A dryer: control, safety, shrinkage and kinetics."""
