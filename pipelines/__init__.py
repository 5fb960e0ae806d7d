"""The Kubeflow pipeline. `make pipeline` compiles it."""
