"""Plots and tables from results. Nothing here fits a model."""
