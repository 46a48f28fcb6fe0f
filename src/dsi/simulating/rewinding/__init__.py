"""`dsi rewind`: measures where each failure was lost."""
