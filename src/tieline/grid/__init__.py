"""The transmission grid: data, readers, power flow, optimal power flow and security."""
