"""Any arrangement of the papers' parts: a front end, transforms, and a model for each speaker."""
