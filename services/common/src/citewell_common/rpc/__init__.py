"""Communication between processes: signed service calls and worker notifications."""
