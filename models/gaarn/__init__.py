"""GAARN and its training strategy MPPD. Formula numbers are the paper's.

Inside the network a tensor is (dates, channels, units), with one date after pooling. With the units
(pixels or parcels) last, one set of layers serves both, and every step runs over contiguous memory.
"""
