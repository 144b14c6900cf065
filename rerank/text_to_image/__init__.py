"""Searching a contest's images by text."""
