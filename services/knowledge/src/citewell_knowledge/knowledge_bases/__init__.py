"""Knowledge bases: their ownership, settings and index health."""
