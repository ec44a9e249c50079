"""The seed-bank alignment network, its training and its validation."""
