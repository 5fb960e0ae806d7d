"""The features and the image processing of the Image Biomarker Standardisation Initiative (IBSI 1)."""
