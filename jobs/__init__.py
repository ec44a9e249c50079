"""Job descriptions, shared by QGIS and the worker. Needs only the standard library."""
