import gc

# As the command does. With thousands of tests collected, the default spends much of the run looking for cycles.
gc.set_threshold(1_000_000, 3, 2)


def pytest_collection_finish():
    gc.freeze()  # The tests and their modules live to the end.


def pytest_unconfigure():
    gc.freeze()  # So do the cached windows.
