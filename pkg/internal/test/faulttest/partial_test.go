package faulttest

import (
	"net/http"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
)

func TestARunOnNamedFilesRevokesARoleThatWasStruckInThem(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.ByHand(http.MethodPut, ns, "")
	roles := func(manifest, list string) rig.Manifest {
		return grant(manifest, "", "actions: [consume], roles: ["+list+"]")
	}
	s := r.Source("s").
		File("a.yaml", rig.YAML(roles("readers", "stays, struck, shared"), roles("dropped", "unmentioned"))).
		File("b.yaml", rig.YAML(roles("readers", "shared, elsewhere")))
	s.Push()

	s.File("a.yaml", rig.YAML(roles("readers", "stays"))).Only("a.yaml").Apply().Wrote("DELETE " + ns + "/permissions/struck")

	s.Push().Wrote("DELETE " + ns + "/permissions/unmentioned")
}
