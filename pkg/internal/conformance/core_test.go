package conformance

import (
	"github.com/pulsync/pulsync/pkg/internal/policy"
	"github.com/pulsync/pulsync/pkg/internal/resource"
	"github.com/pulsync/pulsync/pkg/internal/testbed/rig"
)

func named(prefix string) func(*rig.Rig, string, *policy.Policy) string {
	return func(_ *rig.Rig, name string, _ *policy.Policy) string { return `name: "` + prefix + name + `"` }
}

func init() {
	subjects[resource.Tenant] = subject{spec: func(_ *rig.Rig, name string, _ *policy.Policy) string {
		return `name: "$T-` + name + `", allowedClusters: [west]`
	}}
	subjects[resource.Namespace] = subject{spec: named("$T/")}
	subjects[resource.Topic] = subject{spec: named("$T/ns/")}
}
