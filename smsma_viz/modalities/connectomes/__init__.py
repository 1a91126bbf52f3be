"""Connectivity matrices, whose edges are the features."""
