# For a source with selectsNamespaces: a change to a Kubernetes namespace starts a run.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
components:
  - ../../rbac/namespaces
resources:
  - role.yaml
patches:
  - target: {kind: ApiServerSource, name: pulsync}
    patch: |
      - op: add
        path: /spec/resources/-
        value: {apiVersion: v1, kind: Namespace}
