resources: [../service]
namePrefix: control-
labels: [{pairs: {service: control}, includeSelectors: true}]
patches:
  - target: {kind: Deployment}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/command, value: [python, -m, citewell_control]}
      - {op: add, path: /spec/template/spec/containers/0/envFrom/-, value: {secretRef: {name: control}}}
      - op: add
        path: /spec/template/spec/containers/0/env
        value: [{name: CITEWELL_PEERS, value: '{"knowledge": "http://knowledge-server:8000", "gateway": "http://gateway-server:8000", "runtime": "http://runtime-server:8000"}'}]
