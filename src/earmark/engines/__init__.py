"""Engines: from speech to voiceprints and scores."""
