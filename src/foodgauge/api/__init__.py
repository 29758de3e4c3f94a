"""The verbs that the command line shares with Python users."""
