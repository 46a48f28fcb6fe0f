"""What one agent fixed and broke, beside another."""
