"""Spreadsheets: manifests, feature tables, labels and clinical variables."""
