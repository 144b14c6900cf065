"""Ranked lists from feature vectors."""
