"""The part of the measurement that runs inside a PyTorch release, on Python 3.6 or later."""
