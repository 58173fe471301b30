"""Telling a voice assistant who is talking (the `assistant` extra)."""
