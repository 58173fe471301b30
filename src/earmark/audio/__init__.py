"""Reading audio, and simulating the channels it travels through."""
