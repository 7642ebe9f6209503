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
    verbs: [get, list, watch, patch]
- op: add
  path: /rules/-
  value:
    apiGroups: [resource.streamnative.io]
    resources:
      - pulsarconnections/status
      - pulsarfunctions/status
      - pulsargeoreplications/status
      - pulsarnamespaces/status
      - pulsarnsisolationpolicies/status
      - pulsarpackages/status
      - pulsarpermissions/status
      - pulsarsinks/status
      - pulsarsources/status
      - pulsartenants/status
      - pulsartopics/status
    verbs: [patch]
