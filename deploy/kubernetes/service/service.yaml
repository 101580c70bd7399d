apiVersion: v1
kind: Service
metadata: {name: server}
spec:
  selector: {role: server}
  ports: [{name: http, port: 8000}]
---
apiVersion: v1
kind: List
items:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: server}
    spec:
      replicas: 2
      selector: {matchLabels: {role: server}}
      template:
        metadata: {labels: {role: server}}
        spec:
          <<: &pod
            automountServiceAccountToken: false
            enableServiceLinks: false
            # This lets the pause container reap orphaned parser processes.
            shareProcessNamespace: true
            securityContext: {runAsNonRoot: true, runAsUser: 10001, seccompProfile: {type: RuntimeDefault}}
            volumes: [{name: scratch, emptyDir: {}}]
          containers:
            - <<: &container
                name: citewell
                image: citewell
                envFrom: [{configMapRef: {name: settings}}]
                volumeMounts: [{name: scratch, mountPath: /tmp}]
                resources: {requests: {cpu: 100m, memory: 256Mi}}
                securityContext:
                  allowPrivilegeEscalation: false
                  readOnlyRootFilesystem: true
                  capabilities: {drop: [ALL]}
              args: [serve]
              ports: [{name: http, containerPort: 8000}, {name: metrics, containerPort: 9100}]
              startupProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 2, failureThreshold: 300}
              livenessProbe: {httpGet: {path: /healthz, port: http}, timeoutSeconds: 5}
              readinessProbe: {httpGet: {path: /readyz, port: http}, timeoutSeconds: 5}
              # Delays SIGTERM until the Service has stopped routing requests to this pod.
              lifecycle: {preStop: {exec: {command: [sleep, "5"]}}}
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: worker}
    spec:
      selector: {matchLabels: {role: worker}}
      template:
        metadata: {labels: {role: worker}}
        spec:
          <<: *pod
          containers:
            - <<: *container
              args: [work]
              ports: [{name: metrics, containerPort: 9100}]
