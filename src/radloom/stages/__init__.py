"""The stages: typed parameters and files in, files out. Only this package knows where files go."""

import os


def use_one_thread() -> None:
    """Before NumPy is imported. The cores go to cases and stacks; on matrices this small, BLAS threads only collide."""
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
