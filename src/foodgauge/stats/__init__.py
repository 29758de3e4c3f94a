"""Errors, agreement and tests of significance."""
