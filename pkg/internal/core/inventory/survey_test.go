package inventory

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
)

// replies has a canned body for each path below /admin/v2. Any other request is forbidden.
type replies map[string]string

func (r replies) Do(_ context.Context, request adminapi.Request) ([]byte, error) {
	if body, found := r[strings.TrimPrefix(request.Path, "/admin/v2/")]; found {
		return []byte(body), nil
	}
	return nil, &adminapi.Error{Method: request.Method, Path: request.Path, Status: http.StatusForbidden}
}

func TestASurveySkipsTenantsThatOnlyHoldSystemNamespacesAndCarriesOn(t *testing.T) {
	client := replies{
		"clusters": `[]`, "tenants": `["acme","pulsar","pulsync"]`,
		"namespaces/pulsar": `["pulsar/system"]`, "namespaces/pulsync": `["pulsync/system","pulsync/other"]`,
	}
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
		if _, _, err := Read(t.Context(), replies{}, Scope{Roots: roots, SystemNamespace: "pulsync/system"}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want %q", roots, err, want)
		}
	}
}
