"""Runs local models on ONNX Runtime, which is imported only when a model is started."""
