# Generate the secrets first: `citewell keys init deploy/secrets`. See docs/deployment.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: citewell

images:
  - {name: citewell, newName: citewell, newTag: 0.1.0}

resources:
  - kubernetes/namespace.yaml
  - kubernetes/stores.yaml
  - kubernetes/control
  - kubernetes/knowledge
  - kubernetes/gateway
  - kubernetes/runtime
  - kubernetes/operator

configMapGenerator:
  - name: settings
    literals:
      - CITEWELL_PUBLIC_URL=http://127.0.0.1:8470
      - CITEWELL_HOST=0.0.0.0
      - CITEWELL_PORT=8000
      - CITEWELL_METRICS_PORT=9100
      - CITEWELL_MIGRATE=true
      - CITEWELL_MODEL_DIR=/tmp/models
      # To use Milvus, set its address, such as http://milvus.milvus:19530, and then the backend. See docs/milvus.md.
      - CITEWELL_MILVUS_URI=
      - CITEWELL_SEARCH_BACKEND=local
  - {name: create-databases, files: [create-databases.sh]}

# A secret's name ends in a hash of its content, so new keys trigger a rolling update of its pods.
secretGenerator:
  - {name: control, envs: [secrets/control.env]}
  - {name: knowledge, envs: [secrets/knowledge.env]}
  - {name: gateway, envs: [secrets/gateway.env]}
  - {name: runtime, envs: [secrets/runtime.env]}
  - {name: postgres, envs: [secrets/postgres.env]}
  - {name: valkey, envs: [secrets/valkey.env]}
  - {name: s3, envs: [secrets/s3.env]}
  - name: operator
    files: [secrets/secrets.json, secrets/control.env, secrets/knowledge.env, secrets/gateway.env, secrets/runtime.env]
    options: {labels: {component: operator}}
