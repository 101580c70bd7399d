# The revocations recorder, nightly backups, and the template of the Job that deploy/run-in-cluster.sh creates.
apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: backups}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 200Gi}}}}
  - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: revocations}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 5Gi}}}}
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: revocations}
    spec:
      strategy: {type: Recreate}
      selector: {matchLabels: {role: revocations}}
      template:
        metadata: {labels: {role: revocations}}
        spec:
          <<: &pod
            automountServiceAccountToken: false
            enableServiceLinks: false
            securityContext: {runAsNonRoot: true, runAsUser: 10001, fsGroup: 10001, fsGroupChangePolicy: OnRootMismatch, seccompProfile: {type: RuntimeDefault}}
            volumes:
              - {name: scratch, emptyDir: {}}
              - {name: secrets, secret: {secretName: operator}}
              - {name: backups, persistentVolumeClaim: {claimName: backups}}
              - {name: revocations, persistentVolumeClaim: {claimName: revocations}}
          containers:
            - <<: &container
                name: citewell
                image: citewell
                workingDir: /backups
                # The commands need a private, writable copy of the secrets.
                command: [sh, -c, 'install -D -m 600 -t /tmp/secrets /secrets/* && ln -sf /revocations/revocations.json /tmp/secrets/ && exec "$@"', --]
                env:
                  - {name: CITEWELL_DEPLOYMENT, value: /tmp/secrets}
                  - {name: CITEWELL_URL, value: "http://control-server:8000"}
                volumeMounts:
                  - {name: scratch, mountPath: /tmp}
                  - {name: secrets, mountPath: /secrets}
                  - {name: backups, mountPath: /backups}
                  - {name: revocations, mountPath: /revocations}
                securityContext:
                  allowPrivilegeEscalation: false
                  readOnlyRootFilesystem: true
                  capabilities: {drop: [ALL]}
              args: [citewell, record-revocations]
  - apiVersion: batch/v1
    kind: CronJob
    metadata: {name: backup}
    spec:
      schedule: 0 2 * * *
      concurrencyPolicy: Forbid
      jobTemplate:
        spec:
          backoffLimit: 1
          template:
            spec:
              <<: *pod
              restartPolicy: Never
              # A ReadWriteOnce volume is attached to one node.
              affinity: &affinity
                podAffinity:
                  requiredDuringSchedulingIgnoredDuringExecution:
                    - {labelSelector: {matchLabels: {role: revocations}}, topologyKey: kubernetes.io/hostname}
              containers:
                - <<: *container
                  # Older backups are deleted only after a successful one, and the newest seven remain.
                  args: [sh, -c, 'citewell backup "scheduled/`date -u +%Y%m%dT%H%M%SZ`" && ls -d scheduled/* | head -n -7 | xargs -r rm -r']
  - apiVersion: batch/v1
    kind: CronJob
    metadata: {name: operator}
    spec:
      schedule: "@yearly"
      suspend: true
      jobTemplate:
        spec:
          backoffLimit: 0
          ttlSecondsAfterFinished: 0
          template:
            spec:
              <<: *pod
              restartPolicy: Never
              terminationGracePeriodSeconds: 0
              affinity: *affinity
              containers:
                - <<: *container
                  args: [sleep, 1d]
