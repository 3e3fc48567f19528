"""snapval beside its baselines, on generated recordings of large fabrics. See docs/performance.md."""
