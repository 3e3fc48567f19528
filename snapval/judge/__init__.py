"""From observations and a plan to findings, each in its class, and a verdict."""
