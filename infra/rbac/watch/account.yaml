apiVersion: v1
kind: ServiceAccount
metadata:
  name: pulsync-watch
  namespace: pulsync
