"""Risk zoning: from layers on any grid and calendar to ranked zones and their reasons."""
