"""The section that a verification adds to report.html."""
