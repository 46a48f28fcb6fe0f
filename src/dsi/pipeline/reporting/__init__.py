"""Tables, figures and the report. This part reads results and measures nothing."""
