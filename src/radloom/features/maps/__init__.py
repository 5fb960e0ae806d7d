"""Voxel maps: for each voxel of a ROI, the features of the window around it. Only a request for maps imports them."""
