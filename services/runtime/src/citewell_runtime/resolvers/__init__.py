"""Resolvers: endpoints of business systems that authorize and return the records that an index references."""
