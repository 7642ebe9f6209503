package crtest

import (
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
)

func TestAMisspeltFieldRemovesNothingWithoutStrictValidation(t *testing.T) {
	const (
		retention = "retentionTime: 30d, retentionSize: 1Gi, "
		rate      = "dispatchRate: {dispatchThrottlingRateInMsg: 10}"
	)
	m := newTeam(t, rig.Options{}, "", ownTenant)
	m.apply(rig.Namespace(retention + rate))
	m.reconcile("PUT "+ns, "POST "+ns+"/dispatchRate")

	for field, text := range map[string]string{
		"retentonTime":        rig.YAML(rig.Namespace("retentonTime: 30d, retentonSize: 1Gi, " + rate)),
		"dispatchThrottlingR": rig.YAML(rig.Namespace(retention + "dispatchRate: {dispatchThrottlingR: 10}")),
		"retentionTime":       rig.YAML(rig.Namespace(rate)) + "retentionTime: 30d\nretentionSize: 1Gi\n",
	} {
		cluster.MustKubectl(t, m.Expand(text), "--namespace", m.Tenant, "apply", "--validate=false", "--filename", "-")
		m.reconcile()
		m.wantReady(namespaceCR, "Invalid", field)
	}
	m.WantReply(ns+"/retention", `{"retentionTimeInMinutes":43200,"retentionSizeInMB":1024}`)
}
