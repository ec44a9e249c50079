"""One module per training job: from labels to a model file."""
