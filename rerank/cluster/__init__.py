"""Work that splits by query, on a Dask cluster. Only `workers.py` knows Dask."""
