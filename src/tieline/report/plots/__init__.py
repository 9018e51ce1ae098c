"""Plots of stored results. They read results by field name, as the types live a layer above."""
