"""What snapval does, a function for each command. `snapval` exports these, and the CLI is a thin layer over them."""
