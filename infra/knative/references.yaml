# Kustomize puts the ConfigMap's hashed name into the Services, so that a new configuration makes new revisions.
nameReference:
  - kind: ConfigMap
    fieldSpecs:
      - {group: serving.knative.dev, kind: Service, path: spec/template/spec/volumes/configMap/name}
