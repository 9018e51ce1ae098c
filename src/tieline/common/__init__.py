"""What every layer uses: errors, tables, packing and parallel work."""
