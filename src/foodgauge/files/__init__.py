"""Photos, videos, sheets, logs and recipes in; tables and other outputs out.

Other packages may import any public name of its modules.
"""
