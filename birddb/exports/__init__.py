"""Writers, one file a format. Each takes results and a text stream."""
