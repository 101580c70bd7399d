"""The phases of a run, which all source types share."""
