package resource

import "testing"

func TestNamespace(t *testing.T) {
	for id, want := range map[ID]string{
		{Kind: Tenant, Name: "acme"}:                      "",
		{Kind: Tenant, Name: "acme/orders"}:               "",
		{Kind: IsolationPolicy, Name: "west/gold"}:        "",
		{Kind: Namespace, Name: "acme/orders"}:            "acme/orders",
		{Kind: Topic, Name: "persistent://acme/orders/a"}: "acme/orders",
		{Kind: Topic, Name: "persistent://acme"}:          "",
	} {
		if got := id.Namespace(); got != want {
			t.Errorf("%s: got %q, want %q", id, got, want)
		}
	}
}
