"""Images and masks, in every format, on one grid."""
