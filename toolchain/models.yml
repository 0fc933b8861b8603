# What ./dev conformance models needs to export real models, and ONNX Runtime to compare with.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12.15
  - numpy=2.5.4
  - pip
  - pytorch=2.13.0=cpu*
  - torchvision=0.28.0=cpu*
  - pip:
      - onnx==1.22.0
      - onnxruntime==1.32.0
      - onnxscript==0.7.2
      - scikit-learn==1.9.1
      - skl2onnx==1.20.0
      - timm==1.1.0
      - transformers==5.27.1
