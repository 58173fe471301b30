"""What the hot loops are built from: vector instructions and threads."""
