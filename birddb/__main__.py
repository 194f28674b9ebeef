"""`python -m birddb`."""

from birddb.cli import main

main()
