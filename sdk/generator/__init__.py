"""Generates the typed resource namespaces of the SDK from the contracts. Run `python -m sdk.generator`."""
