"""The gallery file, and `Gallery` over it. Import the modules: listing speakers loads no engine."""
