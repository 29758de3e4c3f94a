"""Errors, agreement, tests of significance, curve fitting and colour differences.

Other packages may import any public name of its modules.
"""
