"""The `citewell` command, and the launcher that `citewell up` uses."""
