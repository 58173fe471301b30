"""Putting names on a diarization, and on live audio."""
