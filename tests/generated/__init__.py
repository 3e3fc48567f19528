"""Property tests over generated fabrics. README.md says how the parts fit."""
