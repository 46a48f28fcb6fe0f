"""The parts of the default detector. `dsi.detectors.methods.forecast` joins them, and says how."""
