"""Images on a grid of voxels, reduced to radial basis functions."""
