"""The default tracker's networks, in PyTorch. The plain install runs their ONNX exports instead."""
