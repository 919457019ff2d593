"""Factors and selectors, as transformers."""
