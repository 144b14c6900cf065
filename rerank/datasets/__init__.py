"""Texts and pictures, as rankers take them."""
