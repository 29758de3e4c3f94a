"""The run: one SQLite file, written as things happen."""
