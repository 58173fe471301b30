"""What hot loops and networks run on: vector instructions, threads and ONNX sessions."""
