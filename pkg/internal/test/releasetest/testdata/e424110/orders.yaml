---
apiVersion: pulsync.io/v1alpha1
kind: PulsarTenant
metadata: {name: m, labels: {}, annotations: {}}
spec: {name: "$T", adminRoles: [ops], allowedClusters: [standalone]}
---
apiVersion: pulsync.io/v1alpha1
kind: PulsarNamespace
metadata: {name: m, labels: {tier: gold}, annotations: {pulsync.io/exclude: spec.messageTTL}}
spec: {name: "$T/ns", deduplication: true, retentionTime: 7d, retentionSize: 1Gi, messageTTL: 1d, properties: {team: orders}, inactiveTopicPolicies: {deleteWhileInactive: false}}
---
apiVersion: pulsync.io/v1alpha1
kind: PulsarTopic
metadata: {name: paid, labels: {}, annotations: {pulsync.io/exclude: spec.messageTTL}}
spec: {name: "$T/ns/paid", maxProducers: 7, messageTTL: 30d, partitions: 2}
---
apiVersion: pulsync.io/v1alpha1
kind: PulsarTopic
metadata: {name: scratch, labels: {}, annotations: {pulsync.io/force-delete: "true"}}
spec: {name: "$T/ns/scratch", lifecyclePolicy: CleanUpAfterDeletion, }
---
apiVersion: pulsync.io/v1alpha1
kind: PulsarTopic
metadata: {name: frozen, labels: {}, annotations: {}}
spec: {name: "$T/ns/frozen", maxConsumers: 3}
---
apiVersion: pulsync.io/v1alpha1
kind: PulsarSubscription
metadata: {name: m, labels: {}, annotations: {}}
spec: {topic: "$T/ns/paid", name: billing, properties: {owner: billing}}
---
apiVersion: pulsync.io/v1alpha1
kind: PulsarPermission
metadata: {name: readers, labels: {}, annotations: {}}
spec: {resourceType: namespace, resourceName: "$T/ns", roles: [audit], actions: [consume]}
---
apiVersion: pulsync.io/v1alpha1
kind: PulsarPermission
metadata: {name: writers, labels: {}, annotations: {}}
spec: {resourceType: topic, resourceName: "$T/ns/paid", roles: [shop], actions: [produce]}
---
apiVersion: pulsync.io/v1alpha1
kind: PulsarPermission
metadata: {name: billing, labels: {}, annotations: {}}
spec: {resourceType: subscription, resourceName: "$T/ns", subscription: billing, roles: [billing]}
---
apiVersion: pulsync.io/v1alpha1
kind: PulsarTemplate
metadata: {name: m, labels: {}, annotations: {}}
spec: {kinds: [PulsarNamespace], templates: [{objectTemplate: "apiVersion: pulsync.io/v1alpha1\nkind: PulsarTopic\nspec: {name: '{{ .Name }}/dead-letters'}"}]}
---
apiVersion: pulsync.io/v1alpha1
kind: PulsarTopic
metadata: {name: late, labels: {}, annotations: {}}
spec: {name: "$T/ns/late", }
