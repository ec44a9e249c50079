"""Fallow and pasture maps, and the evidence for a fallowing contract."""
