"""The HTTP service: a thin shell over `birddb.Library`."""
