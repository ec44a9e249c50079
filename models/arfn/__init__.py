"""ARFN, the Agricultural Risk Fusion Network, with its Adaptive Fusion Strategy."""
