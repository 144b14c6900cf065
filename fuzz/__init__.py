"""Fuzzers for the readers. See docs/limits.md."""
