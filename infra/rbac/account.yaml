apiVersion: v1
kind: ServiceAccount
metadata:
  name: pulsync
  namespace: pulsync
