"""Rasters, layers, areas, styles and reports."""
