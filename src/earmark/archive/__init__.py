"""Finding enrolled people all over an archive of recordings."""
