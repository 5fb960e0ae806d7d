"""Fitted models as arrays, and the bundle that stores one.

An MLflow model carries a copy of this package, so that it serves without radloom. That is why its imports are
relative, and go no further than NumPy, pandas and safetensors.

The names and fields of the forms are the bundle's format: a change needs a new `FORMAT` and a migration.
"""
