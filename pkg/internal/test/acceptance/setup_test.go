package acceptance

import (
	"net/http"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
)

const (
	ns     = "namespaces/$T/ns"
	topics = "persistent/$T/ns/"
)

// withNamespace makes the test parallel, and returns a rig in which $T/ns exists.
func withNamespace(t *testing.T, options rig.Options) *rig.Rig {
	t.Helper()
	t.Parallel()
	r := rig.With(t, options)
	r.ByHand(http.MethodPut, ns, "")
	return r
}

// policyRig has the namespace $T/ns, and an empty source.
func policyRig(t *testing.T) (*rig.Rig, *rig.Source) {
	r := withNamespace(t, rig.Options{})
	return r, r.Source("shop")
}
