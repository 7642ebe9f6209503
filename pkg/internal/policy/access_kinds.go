package policy

func accessKinds() []*Kind { return nil }
