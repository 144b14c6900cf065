"""Queries that are not in the collection that they search."""
