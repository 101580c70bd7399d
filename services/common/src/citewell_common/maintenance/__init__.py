"""The extension points of the commands `citewell doctor`, `backup`, `restore` and `keys`."""
