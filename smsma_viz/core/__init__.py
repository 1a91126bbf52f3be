"""What every layer needs: errors, progress, threads or Dask, compiling and atomic files."""
