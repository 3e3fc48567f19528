"""Recordings: a folder for each device, with a manifest and a file for each command's output."""
