apiVersion: v1
kind: Namespace
metadata: {name: citewell}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: only-from-inside}
spec:
  podSelector: {}
  ingress: [{from: [{podSelector: {}}]}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: control-is-public}
spec:
  podSelector: {matchLabels: {service: control, role: server}}
  ingress: [{ports: [{port: 8000}]}]
