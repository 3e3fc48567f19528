"""The source that logs in to devices over SSH."""
