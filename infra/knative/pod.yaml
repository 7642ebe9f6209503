# What the pods of all four Services have in common.
- op: add
  path: /spec/template/spec/timeoutSeconds
  value: 300
- op: add
  path: /spec/template/spec/containers/0/image
  value: pulsync
- op: add
  path: /spec/template/spec/containers/0/env
  value:
    - {name: PULSYNC_CONFIG, value: /etc/pulsync/config/config.yaml}
    - {name: PULSYNC_LOG_FORMAT, value: json}
    # A little under timeoutSeconds, so that a long run queues a hint to resume it, and answers in time.
    - {name: PULSYNC_TIMEOUT, value: 280s}
- op: add
  path: /spec/template/spec/containers/0/readinessProbe
  value: {httpGet: {path: /readyz}}
- op: add
  path: /spec/template/spec/containers/0/livenessProbe
  value: {httpGet: {path: /healthz}}
- op: add
  path: /spec/template/spec/containers/0/securityContext
  value:
    runAsNonRoot: true
    allowPrivilegeEscalation: false
    readOnlyRootFilesystem: true
    capabilities: {drop: [ALL]}
    seccompProfile: {type: RuntimeDefault}
