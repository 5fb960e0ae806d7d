"""How every kernel is compiled: cached on disk, free of the GIL, and dividing by zero as NumPy does."""

from numba import njit

# Strict IEEE order. Anything that comes before the binning needs it: one ulp can move a voxel across a bin edge.
kernel = njit(cache=True, nogil=True, error_model="numpy")

# Sums may be reordered, so that they vectorise.
summing_kernel = njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})
