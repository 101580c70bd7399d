"""The searchable projection of the memories that Control stores. It can be dropped and rebuilt at any time."""
