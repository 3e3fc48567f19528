"""Per platform: which commands to run, and pure functions from their output to rows."""
