"""BGP sessions, VRFs and IP routes."""
