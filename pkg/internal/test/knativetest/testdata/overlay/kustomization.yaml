apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../../../../../../infra/knative]
components: [../../../../../../infra/knative/namespaces]
images:
  - {name: pulsync, newName: registry.example.com/pulsync, newTag: v1}
configMapGenerator:
  - {name: pulsync, namespace: pulsync, behavior: replace, files: [config.yaml]}
