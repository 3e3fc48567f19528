"""Live fabrics of real daemons, for tests and for use by hand."""
