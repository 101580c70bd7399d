"""One adapter per provider wire protocol, their registry, and the HTTP transport that they share."""
