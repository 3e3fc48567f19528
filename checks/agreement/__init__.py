"""Health checks on whether devices agree with each other, and with what the user says they should be."""
