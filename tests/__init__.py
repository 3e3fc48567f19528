"""A regular package, or the `tests` package that textfsm installs would hide this one."""
