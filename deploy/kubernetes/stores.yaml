# One instance each of PostgreSQL, Valkey and SeaweedFS. With managed servers, omit this file and put
# their addresses into the secrets.
apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: Service, metadata: {name: postgres}, spec: {selector: {store: postgres}, ports: [{port: 5432}]}}
  - {apiVersion: v1, kind: Service, metadata: {name: valkey}, spec: {selector: {store: valkey}, ports: [{port: 6379}]}}
  - {apiVersion: v1, kind: Service, metadata: {name: s3}, spec: {selector: {store: s3}, ports: [{port: 8333}]}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: postgres}
spec:
  serviceName: postgres
  selector: {matchLabels: {store: postgres}}
  volumeClaimTemplates:
    - {metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 50Gi}}}}
  template:
    metadata: {labels: {store: postgres}}
    spec:
      enableServiceLinks: false
      securityContext: {runAsUser: 999, fsGroup: 999}
      volumes:
        - {name: first-start, configMap: {name: create-databases}}
        - {name: shared-memory, emptyDir: {medium: Memory}}
      containers:
        - name: postgres
          image: pgvector/pgvector:0.8.4-pg18
          args: [--max_connections=300, --shared_buffers=1GB, --maintenance_work_mem=512MB, --random_page_cost=1.1, --log_error_verbosity=terse, --log_min_error_statement=panic]
          env: [{name: POSTGRES_INITDB_ARGS, value: --encoding=UTF8 --locale=C}]
          envFrom: [{secretRef: {name: postgres}}]
          readinessProbe: {exec: {command: [pg_isready, --host=127.0.0.1, --username=postgres]}}
          volumeMounts:
            - {name: data, mountPath: /var/lib/postgresql}
            - {name: first-start, mountPath: /docker-entrypoint-initdb.d}
            - {name: shared-memory, mountPath: /dev/shm}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: valkey}
spec:
  # With two instances running at once, a nonce could be accepted twice.
  strategy: {type: Recreate}
  selector: {matchLabels: {store: valkey}}
  template:
    metadata: {labels: {store: valkey}}
    spec:
      enableServiceLinks: false
      securityContext: {runAsUser: 999}
      containers:
        - name: valkey
          image: valkey/valkey:8
          command: [valkey-server, --requirepass, $(REDISCLI_AUTH), --save, "", --maxmemory-policy, noeviction]
          envFrom: [{secretRef: {name: valkey}}]
          readinessProbe: {tcpSocket: {port: 6379}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: s3}
spec:
  serviceName: s3
  selector: {matchLabels: {store: s3}}
  volumeClaimTemplates:
    - {metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 100Gi}}}}
  template:
    metadata: {labels: {store: s3}}
    spec:
      enableServiceLinks: false
      securityContext: {runAsUser: 1000, fsGroup: 1000}
      containers:
        - name: s3
          image: chrislusf/seaweedfs:4.18
          args: [server, -dir=/data, -ip=127.0.0.1, -ip.bind=127.0.0.1, -master.telemetry=false, -master.volumeSizeLimitMB=1024, -volume.max=0, -s3, -s3.ip.bind=0.0.0.0, -s3.port.iceberg=0]
          envFrom: [{secretRef: {name: s3}}]
          readinessProbe: {httpGet: {path: /healthz, port: 8333}}
          volumeMounts: [{name: data, mountPath: /data}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: bucket}
spec:
  backoffLimit: 20
  ttlSecondsAfterFinished: 60
  template:
    spec:
      restartPolicy: OnFailure
      containers:
        - name: bucket
          image: citewell
          command: [python, /opt/citewell/create_bucket.py]
          envFrom: [{secretRef: {name: s3}}]
