"""The installation's status, OpenAPI document, evidence keys and web console."""
