image:
  repository: arcwright
  # By default the chart's appVersion. Workers must have the coordinator's version.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

credentials:
  # A Secret with the files of `arcwright credentials`. Without one the chart makes its own, and keeps it on upgrades.
  existingSecret: ""
  # Further names for the certificate that the chart makes.
  hosts: []

store:
  # An s3:// URL. Without one the store is a volume, which outlives the release.
  url: ""
  size: 20Gi
  storageClass: ""
  existingClaim: ""

# For the store, the data and the job's output. Only the coordinator and the job get these.
s3:
  # A Secret with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. Without one, give the service account a role.
  existingSecret: ""
  region: ""
  # For a service other than Amazon's.
  endpoint: ""
  allowHttp: false

# Where imports may read.
data:
  # s3:// URLs.
  roots: []
  # A claim that many pods can mount. It appears as /data. Only the job writes to it, as the user below.
  existingClaim: ""

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}

serviceAccount:
  annotations: {}

# Prometheus metrics on port 9450 of each server.
metrics: false
logFormat: json

coordinator:
  resources:
    requests: {cpu: 1, memory: 2Gi}
    limits: {memory: 2Gi}
  # Further variables, such as ARCWRIGHT_MAX_RUNNING_JOBS.
  env: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}

worker:
  replicas: 3
  autoscaling: {enabled: false, minReplicas: 1, maxReplicas: 10, cpuPercent: 70}
  # A worker has a thread for each CPU that it requests, and keeps its shards and caches within its memory limit.
  resources:
    requests: {cpu: 2, memory: 4Gi}
    limits: {memory: 4Gi}
  env: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}

predictor:
  replicas: 1
  autoscaling: {enabled: false, minReplicas: 1, maxReplicas: 10, cpuPercent: 70}
  resources:
    requests: {cpu: 1, memory: 1Gi}
    limits: {memory: 4Gi}
  env: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}

# Learns a model on each install and upgrade.
job:
  enabled: false
  # Such as s3://bucket/parts or file:///data/parts.
  tables: []
  # Such as s3://bucket/models/model.json or /data/model.json.
  output: ""
  # Further arguments of `arcwright learn`.
  args: []
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 2Gi}
  env: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
