"""One module per algorithm: from its inputs, through a network, to its outputs."""
