"""Timings beside the fastest peers: ``make bench``."""
