"""One module for each format. It lists recordings, and reads one only when asked."""
