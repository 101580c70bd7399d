"""This service's part of the reports that Control builds for administrators."""
