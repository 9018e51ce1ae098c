"""What to do about an outage: diagnoses, and remedies that a power flow has verified."""
