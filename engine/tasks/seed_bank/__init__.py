"""Seed-bank alignment: from species tables to scores, expected vegetation and the report."""
