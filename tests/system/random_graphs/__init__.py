"""Small random graphs, compared with ONNX Runtime's CPU provider."""
