- op: add
  path: /rules/-
  value:
    apiGroups: [resource.streamnative.io]
    resources:
      # `make generate` lists each operator kind as PLURAL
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
      # `make generate` lists each operator kind as PLURAL/status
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
