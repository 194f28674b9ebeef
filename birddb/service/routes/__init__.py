"""The endpoints. Each is a few lines over a call of `Library`."""
