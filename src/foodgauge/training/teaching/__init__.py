"""From marked photos to a taught finder or parts model.

Other packages may import from `lessons`, `finder`, `strokes`, `parts`, `picking` and `outlining`.
"""
