"""Getting command output from devices, over SSH or from recordings, and turning it into snapshots."""
