package policy

func accessKinds() []*Kind { return []*Kind{permissionKind(), subscriptionKind()} }
