"""Ethernet ports: their links, settings, cables and MTUs."""
