resources: [../service]
namePrefix: gateway-
labels: [{pairs: {service: gateway}, includeSelectors: true}]
patches:
  - target: {kind: Deployment}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/command, value: [python, -m, citewell_gateway]}
      - {op: add, path: /spec/template/spec/containers/0/envFrom/-, value: {secretRef: {name: gateway}}}
