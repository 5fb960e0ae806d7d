"""The Kubeflow components. kfp ships only a function's source to its pod, so each imports what it calls."""
