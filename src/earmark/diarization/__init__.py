"""Which stretches of a recording are one voice. Nothing here knows of names or galleries."""
