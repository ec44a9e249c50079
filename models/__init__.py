"""Networks and training. Only this package imports torch."""
