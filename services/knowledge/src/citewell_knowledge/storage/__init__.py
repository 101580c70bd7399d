"""Stores original files and parse artifacts in a local directory or an S3 bucket."""
