"""One module per command. Each implements `CommandModule` and is listed in `citewell_cli.registry`."""
