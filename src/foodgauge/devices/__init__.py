"""Drivers behind small protocols: cameras, outputs, receivers and plant links."""
