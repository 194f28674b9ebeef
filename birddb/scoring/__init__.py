"""Votes, evidence, the context prior, confidence and metrics. Arrays only."""
