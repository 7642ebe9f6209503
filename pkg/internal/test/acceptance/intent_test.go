package acceptance

import (
	"net/http"
	"slices"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed/proxy"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
)

func TestAnUnfinishedCreationClaimsNothingThatAnotherCreated(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		create func(*rig.Rig)
		isOurs bool
	}{
		"a person, with partitions": {create: func(r *rig.Rig) { r.ByHand(http.MethodPut, topics+"a/partitions", "2") }},
		"another source":            {create: func(r *rig.Rig) { r.Source("other").Declare(rig.Topic("a", "")).Push() }},
		"the request itself, late":  {create: func(r *rig.Rig) { r.ByHand(http.MethodPut, topics+"a", "") }, isOurs: true},
	} {
		t.Run(name, func(t *testing.T) {
			r := withNamespace(t, rig.Options{})
			s := r.Source("s").Declare(rig.Topic("a", cleanUp))
			heal := r.Inject(proxy.Fault{Method: http.MethodPut, Path: "$T/ns/a$", Hangup: true})
			s.TryPush().Fails()
			heal()
			if len(r.Ledger().Records("s")[0].Pending) == 0 {
				t.Fatal("the run left no intent")
			}
			test.create(r)
			r.NewEvents()
			s.TryPush()
			announced := slices.Contains(r.NewEvents(), "resource.created persistent://$T/ns/a")
			if owns := r.Ledger().Records("s")[0].Owns; owns != test.isOurs || announced != test.isOurs {
				t.Fatalf("owned: %t, announced: %t", owns, announced)
			}
		})
	}
}
