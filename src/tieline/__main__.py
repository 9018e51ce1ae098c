"""`python -m tieline`."""

from tieline.interfaces.cli import main

main()
