"""Running commands on a device that has a POSIX shell."""
