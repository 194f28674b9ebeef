"""Finding audio files and decoding them in blocks."""
