"""Measures, splits, the comparison engine and statistics."""
