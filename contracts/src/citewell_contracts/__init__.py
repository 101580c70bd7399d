"""Wire models, operations, error codes, request signing and evidence. No I/O."""
