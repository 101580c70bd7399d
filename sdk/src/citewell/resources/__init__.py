"""The typed resource namespaces of the clients, such as `client.bases`."""
