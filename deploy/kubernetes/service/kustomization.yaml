# The base of all four services. Each overlay sets the name prefix, module, secret and peers.
resources: [service.yaml]
