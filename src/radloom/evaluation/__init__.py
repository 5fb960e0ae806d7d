"""Folds, metrics, figures and the report. Nothing here fits a model."""
