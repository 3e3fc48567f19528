"""Which devices of a rolling change can be out of service at the same time."""
