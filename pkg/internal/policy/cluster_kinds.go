package policy

func clusterKinds() []*Kind { return nil }

func tenantReplication() []*Policy { return nil }

func namespaceReplication() []*Policy { return nil }

func topicReplication() []*Policy { return nil }
