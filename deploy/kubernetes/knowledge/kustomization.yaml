resources: [../service]
namePrefix: knowledge-
labels: [{pairs: {service: knowledge}, includeSelectors: true}]
patches:
  - target: {kind: Deployment}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/command, value: [python, -m, citewell_knowledge]}
      - {op: add, path: /spec/template/spec/containers/0/envFrom/-, value: {secretRef: {name: knowledge}}}
      - op: add
        path: /spec/template/spec/containers/0/env
        value: [{name: CITEWELL_PEERS, value: '{"gateway": "http://gateway-server:8000"}'}, {name: CITEWELL_CONNECTOR_RESERVED_PORTS, value: "[8333]"}]
