apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: pulsync
resources:
  - ../../crds
  - ../../rbac/watch
  - deployment.yaml
configMapGenerator:
  - name: pulsync-watch
    files: [config.yaml]
