"""AG-STELLA, the network that tells fallow, pasture and cropland apart over a season."""
