"""Where work runs: `Local` here, or `Cluster` on Dask's workers. Both have the same methods."""
