package inventory

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/canned"
)

func TestASurveySkipsTenantsThatOnlyHoldSystemNamespacesAndCarriesOn(t *testing.T) {
	client := &canned.Client{Otherwise: "!403", Replies: canned.Replies{
		"GET clusters": `[]`, "GET tenants": `["acme","pulsar","pulsync"]`,
		"GET namespaces/pulsar": `["pulsar/system"]`, "GET namespaces/pulsync": `["pulsync/system","pulsync/other"]`,
	}}
	live, unread := Survey(t.Context(), client, Scope{SystemNamespace: "pulsync/system"}, true)
	want := []resource.ID{{Kind: resource.Tenant, Name: "acme"}, {Kind: resource.Tenant, Name: "pulsync"}}
	if got := slices.SortedFunc(maps.Keys(live), resource.ID.Compare); !slices.Equal(got, want) {
		t.Errorf("found %v, want %v", got, want)
	}
	if !slices.ContainsFunc(unread, func(text string) bool { return strings.HasPrefix(text, "cannot list every resource-group") }) {
		t.Errorf("the forbidden list is not among %q", unread)
	}
}

func TestReadFailsWhereASurveyCarriesOn(t *testing.T) {
	for want, roots := range map[string][]resource.ID{
		"only a superuser can export the whole cluster": nil,
		"cannot read namespace acme/orders":             {{Kind: resource.Namespace, Name: "acme/orders"}},
		"is never exported":                             {{Kind: resource.Namespace, Name: "pulsync/system"}},
	} {
		if _, _, err := Read(t.Context(), &canned.Client{Otherwise: "!403"}, Scope{Roots: roots, SystemNamespace: "pulsync/system"}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want %q", roots, err, want)
		}
	}
}
