"""Networks. This package alone imports torch."""
