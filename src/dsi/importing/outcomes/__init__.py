"""Outcomes from a file or from the dataset, joined to the recordings."""
