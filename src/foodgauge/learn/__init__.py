"""Estimators, their validation and selection, and export to ONNX."""
