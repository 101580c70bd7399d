"""Deletes unreferenced objects and vector collections, as recorded in deletion intents."""
