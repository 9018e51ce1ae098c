"""The registry served over the Model Context Protocol."""
