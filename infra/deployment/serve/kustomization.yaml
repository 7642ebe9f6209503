apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: pulsync
resources:
  - ../../crds
  - ../../rbac
  - deployment.yaml
configMapGenerator:
  - name: pulsync
    files: [config.yaml]
