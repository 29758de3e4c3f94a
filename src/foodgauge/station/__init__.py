"""The station file, its devices, and the loop that feeds a line or a dryer."""
