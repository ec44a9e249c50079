"""Crop stage, the NDVI forecast and land cover."""
