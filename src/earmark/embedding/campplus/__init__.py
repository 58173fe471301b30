"""CAM++ (Wang, Zheng, Chen, Cheng and Chen, 2023), computed with under half the multiplications.

ONNX Runtime already runs its convolutions near the processor's peak, so the only gain left is to
multiply less. Both ways of doing that are exact but for rounding: Winograd's algorithm in the
2-D front, and skipping the zeros that ReLU leaves in the TDNN. docs/performance.md has the gain.
"""
