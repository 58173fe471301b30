"""Text that people type and open: names, times, lines and tables."""
