package policy

func computeKinds() []*Kind { return nil }
