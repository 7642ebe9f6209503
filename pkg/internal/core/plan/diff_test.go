package plan

import (
	"errors"
	"net/http"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/core/state"
)

var (
	orders  = resource.ID{Kind: resource.Namespace, Name: "acme/orders"}
	zero    = resource.ValueOf(0)
	one     = resource.ValueOf(1)
	unset   = resource.Value{}
	unknown = resource.Value{Err: errors.New("no reply")}
	refused = resource.Value{Err: &adminapi.Error{Status: http.StatusUnauthorized}}
)

func liveWith(key resource.Key, value resource.Value) map[resource.ID]resource.Live {
	live := resource.Live{Exists: true, Values: resource.Values{}, Read: map[string]error{}}
	for _, p := range (&Steps{ID: orders}).Kind().Policies {
		live.Read[p.Name] = nil
	}
	live.Read[key.Policy()] = value.Err
	if value.IsSet() {
		live.Values[key] = value
	}
	return map[resource.ID]resource.Live{orders: live}
}

func verdict(r *Resource) string {
	switch {
	case len(r.Changes) == 0 && len(r.Warnings) > 0:
		return "warn"
	case len(r.Changes) == 0:
		return "none"
	case r.Changes[0].Failure != nil:
		return "fail"
	}
	return string(r.Changes[0].Action())
}

func TestDiffTable(t *testing.T) {
	const ttl, bookies, anti = "messageTTL", "bookieAffinity", "antiAffinity"
	group := resource.ValueOf("g")
	for _, c := range []struct {
		reason         string
		key            resource.Key
		mode           resource.Mode
		declared, live resource.Value
		// ours and theirs are the values that this source and another claim.
		ours, theirs resource.Value
		want         string
		claimed      bool
	}{
		{reason: "equal is claimed without a write", key: ttl, declared: one, live: one, want: "none", claimed: true},
		{reason: "zero is a value", key: ttl, declared: zero, live: unset, want: "set"},
		{reason: "different is claimed only once written", key: ttl, declared: one, live: zero, want: "set"},
		{reason: "unknown is not unset", key: ttl, declared: one, live: unknown, want: "fail"},
		{reason: "omitted and gone drops the claim", key: ttl, live: unset, ours: one, want: "none"},
		{reason: "omitted and ours is removed", key: ttl, live: zero, ours: one, want: "remove", claimed: true},
		{reason: "omitted and unknown keeps the claim", key: ttl, live: unknown, ours: one, want: "fail", claimed: true},
		{reason: "what is not ours stays", key: ttl, live: one, want: "none"},
		{reason: "mode operator leaves most policies", key: ttl, mode: resource.Operator, live: one, want: "none"},
		{reason: "mode operator clears its four", key: anti, mode: resource.Operator, live: group, want: "remove"},
		{reason: "mode owned does not", key: anti, mode: resource.Owned, live: group, want: "none"},
		{reason: "a claim by omission yields", key: anti, mode: resource.Operator, live: group, theirs: group, want: "none"},
		{reason: "a gated read that is refused warns", key: bookies, mode: resource.Operator, live: refused, want: "warn"},
		{reason: "a gated read that breaks fails", key: bookies, mode: resource.Operator, live: unknown, want: "fail"},
		{reason: "a gated read of a declared value fails", key: bookies, declared: group, live: refused, want: "fail"},
		{reason: "any other refused read fails", key: anti, mode: resource.Operator, live: refused, want: "fail"},
		{reason: "an equal claim is shared", key: ttl, declared: one, live: one, theirs: one, want: "none", claimed: true},
		{reason: "a shared policy goes with the last claim", key: ttl, live: one, ours: one, theirs: one, want: "none"},
		{reason: "another value is a conflict", key: ttl, declared: zero, live: one, theirs: one, want: "fail"},
	} {
		t.Run(c.reason, func(t *testing.T) {
			ledger := state.NewLedger()
			for source, value := range map[string]resource.Value{"us": c.ours, "them": c.theirs} {
				if value.IsSet() {
					ledger.Put(&state.Record{Source: source, ID: orders, Claims: map[resource.Key]string{c.key: value.Digest()}})
				}
			}
			d := &resource.Declared{ID: orders, Mode: c.mode, Values: resource.Values{}}
			if c.declared.IsSet() {
				d.Values[c.key] = c.declared
			}
			r := Diff(Input{Source: "us", Declared: []*resource.Declared{d}, Ledger: ledger}, nil, liveWith(c.key, c.live)).Finish().Resource(orders)
			if _, claimed := r.Next.Claims[c.key]; verdict(r) != c.want || claimed != c.claimed {
				t.Errorf("got %s with claimed=%v, want %s with claimed=%v", verdict(r), claimed, c.want, c.claimed)
			}
		})
	}
}
