"""The worker program: the command line, and the loop that serves QGIS."""
