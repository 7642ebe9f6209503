- op: add
  path: /rules/-
  value:
    apiGroups: [resource.streamnative.io]
    resources:
      - pulsarconnections
      - pulsarfunctions
      - pulsargeoreplications
      - pulsarnamespaces
      - pulsarnsisolationpolicies
      - pulsarpackages
      - pulsarpermissions
      - pulsarsinks
      - pulsarsources
      - pulsartenants
      - pulsartopics
    verbs: [list, watch]
