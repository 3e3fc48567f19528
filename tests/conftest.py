import gc

# As the command does. With thousands of tests collected, the default spends much of the run looking for cycles.
gc.set_threshold(100_000)
