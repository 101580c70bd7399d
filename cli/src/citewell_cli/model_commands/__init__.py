"""The subcommands of `citewell models`."""
