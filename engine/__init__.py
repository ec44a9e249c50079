"""Everything the worker computes without torch."""
