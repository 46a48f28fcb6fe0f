"""`dsi explain`: held-out scores, checks on them, and a page. docs/explain.md is its manual."""
