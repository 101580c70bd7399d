"""The implementations of the `Connector` protocol, one module per source type."""
