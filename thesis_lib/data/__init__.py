"""Data sets, the catalogue, file formats and preparation."""
