# For a source with operator: extends either role to pulsar-resources-operator's kinds.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - path: reconcile.yaml
    target: {kind: Role, name: pulsync}
  - path: watch.yaml
    target: {kind: Role, name: pulsync-watch}
