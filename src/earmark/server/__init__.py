"""The HTTP service and its page (the `server` extra)."""
