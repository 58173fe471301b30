"""From an engine's scores to decisions: calibration, normalisation and the decision rule."""
