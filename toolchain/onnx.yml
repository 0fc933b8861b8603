# ONNX's Python package, for its node tests and reference implementation: ./dev conformance onnx.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11.17
  - numpy=2.4.6
  - onnx=1.22.0
