"""What runs inside QGIS, with only what QGIS ships."""
