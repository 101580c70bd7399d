"""Model templates, and their synchronization from external catalogs."""
