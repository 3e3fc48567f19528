"""Getting command output from a source, such as SSH or a recording, and turning it into snapshots."""
