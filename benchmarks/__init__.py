"""Timings of whole commands. Machines differ, so only ratios from one run mean anything."""
