"""Downloads, starts and stops the models that run inside the gateway process."""
