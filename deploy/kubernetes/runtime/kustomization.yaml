resources: [../service]
namePrefix: runtime-
labels: [{pairs: {service: runtime}, includeSelectors: true}]
patches:
  - target: {kind: Deployment}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/command, value: [python, -m, citewell_runtime]}
      - {op: add, path: /spec/template/spec/containers/0/envFrom/-, value: {secretRef: {name: runtime}}}
      - op: add
        path: /spec/template/spec/containers/0/env
        value: [{name: CITEWELL_PEERS, value: '{"knowledge": "http://knowledge-server:8000", "gateway": "http://gateway-server:8000", "control": "http://control-server:8000"}'}]
