"""A value for each vertex of FreeSurfer's average cortex."""
