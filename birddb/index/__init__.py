"""Descriptors to binary codes, and the search for a code's nearest neighbours. Arrays only."""
