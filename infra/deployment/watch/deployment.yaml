apiVersion: apps/v1
kind: Deployment
metadata:
  name: pulsync-watch
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: pulsync-watch}
  template:
    metadata:
      labels: {app.kubernetes.io/name: pulsync-watch}
    spec:
      serviceAccountName: pulsync-watch
      # A Service named pulsync would otherwise add variables that begin with PULSYNC_.
      enableServiceLinks: false
      containers:
        - name: pulsync
          image: pulsync
          args: [watch]
          env:
            - {name: PULSYNC_CONFIG, value: /etc/pulsync/config/config.yaml}
            - {name: PULSYNC_LOG_FORMAT, value: json}
            - name: PULSYNC_WEBHOOK_URL
              valueFrom: {secretKeyRef: {name: pulsync-hints, key: url}}
          resources:
            requests: {cpu: 20m, memory: 64Mi}
            limits: {memory: 256Mi}
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: config, mountPath: /etc/pulsync/config, readOnly: true}
            - {name: hints, mountPath: /etc/pulsync/hints, readOnly: true}
      volumes:
        - {name: config, configMap: {name: pulsync-watch}}
        - {name: hints, secret: {secretName: pulsync-hints}}
