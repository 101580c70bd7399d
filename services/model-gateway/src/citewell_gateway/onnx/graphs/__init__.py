"""Builds int8 ONNX graphs from published safetensors weights, without PyTorch."""

# Part of a cached graph's file name. Change it whenever a builder's output changes, so that an outdated
# graph is never loaded. tests/gateway/onnx/test_graphs.py pins the output of this version.
GRAPH_VERSION = "c41f08d6b27e"
