"""Choosing a chain's settings by a ground truth."""
