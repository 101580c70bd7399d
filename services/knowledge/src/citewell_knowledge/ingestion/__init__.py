"""Stores originals (`service.py`), then parses, embeds and publishes them in jobs (`tasks.py`)."""
