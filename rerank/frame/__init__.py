"""The frame around every method: it aligns inputs, calls a method, and runs a chain."""
