"""Samples to descriptors. Arrays only."""
