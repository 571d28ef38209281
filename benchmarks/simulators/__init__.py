"""One plastic network, written once for each simulator, and the means to measure it."""
