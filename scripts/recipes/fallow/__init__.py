"""The recipe of the bundled fallow model."""
