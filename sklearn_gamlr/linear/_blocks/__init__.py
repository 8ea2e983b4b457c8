"""Data that is never in memory at once: Dask collections, and the chunks of `partial_fit`."""
