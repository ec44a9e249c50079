"""Recognising, calibrating, aligning and reading what users bring."""
