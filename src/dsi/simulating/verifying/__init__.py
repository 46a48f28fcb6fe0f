"""`dsi verify`: changes the actions at marked moments, and counts the outcomes that turn."""
