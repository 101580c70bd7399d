resources: [operator.yaml]
labels: [{pairs: {component: operator}}]
