"""`dsi demo`: a small agent of our own, from its recording to its page."""
