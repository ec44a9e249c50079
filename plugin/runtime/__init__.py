"""The worker's own Python environments. Needs no QGIS, so that ``make setup`` can use it too."""
