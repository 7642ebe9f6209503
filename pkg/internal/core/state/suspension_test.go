package state

import "testing"

func TestFullNameAddsASchemeOnlyToWhatMayBeATopic(t *testing.T) {
	for name, want := range map[string]string{
		"acme/orders":                       "acme/orders",
		"namespace:acme/orders":             "acme/orders",
		"acme/orders/paid":                  "persistent://acme/orders/paid",
		"topic:acme/orders/paid":            "persistent://acme/orders/paid",
		"permission:acme/orders/paid":       "persistent://acme/orders/paid",
		"subscription:acme/orders/paid#a":   "persistent://acme/orders/paid#a",
		"non-persistent://acme/orders/paid": "non-persistent://acme/orders/paid",
		"function:acme/orders/enrich":       "acme/orders/enrich",
		"sink:acme/orders/archive":          "acme/orders/archive",
	} {
		if got := FullName(name); got != want {
			t.Errorf("FullName(%q) = %q, want %q", name, got, want)
		}
	}
}
