"""Image and mask to numbers, with PyRadiomics' names and values."""
