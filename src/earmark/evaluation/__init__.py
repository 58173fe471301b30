"""Measuring engines on a corpus, and rerunning the papers."""
