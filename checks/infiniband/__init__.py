"""The InfiniBand checks. They compare ports by name, whichever host saw them."""
