"""Reading many devices at once: on threads and processes, or on a Dask cluster."""
