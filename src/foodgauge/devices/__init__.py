"""Drivers behind small protocols: cameras, balances, thermometers, outputs, receivers and plant links.

Other packages may import any public name of its modules. `cameras` and `plant` list their own.
"""
