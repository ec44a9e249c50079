"""Water extent, floods and water dynamics."""
