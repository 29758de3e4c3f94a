"""A conveyor: track, judge, sort and map its items."""
