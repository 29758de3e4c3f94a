"""From labelled photos and sheets to a training set, a validated model with its card, and a report.

`api` imports it, and `web` imports `teaching.picking` and `teaching.outlining`. `networks`, `anomaly` and
`network_studies` load torch, so they are imported when they are needed.
"""
