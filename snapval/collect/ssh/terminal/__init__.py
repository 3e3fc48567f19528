"""Running commands at a vendor's interactive command line."""
