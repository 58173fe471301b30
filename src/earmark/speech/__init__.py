"""Finding the speech in audio."""
