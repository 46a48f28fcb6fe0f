"""The parts of `dsi-stable` that differ from the paper's method."""
