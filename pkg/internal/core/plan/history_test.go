package plan

import (
	"flag"
	"testing"

	"pgregory.net/rapid"

	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/core/state"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed"
)

var (
	historyKeys   = []resource.Key{"messageTTL", "antiAffinity", "properties[owner]"}
	historyValues = map[resource.Key][]resource.Value{
		"messageTTL":        {unset, zero, one},
		"antiAffinity":      {unset, resource.ValueOf("g"), resource.ValueOf("h")},
		"properties[owner]": {unset, resource.ValueOf("a"), resource.ValueOf("b")},
	}
)

// team is a source's manifest, and what the rules say that it claims. The planner never sees the latter.
type team struct {
	name          string
	manifest      *resource.Declared
	claims, wants resource.Values
	seeded        map[resource.Key]bool
}

func newTeam(name string) *team {
	return &team{
		name: name, claims: resource.Values{}, wants: resource.Values{}, seeded: map[resource.Key]bool{},
		manifest: &resource.Declared{ID: orders, Mode: resource.Owned, Values: resource.Values{}, Excluded: resource.Exclusions{}},
	}
}

// expect is the rules for one policy: it returns none, set, remove or fail, and notes what is claimed afterwards.
func (us *team) expect(them *team, key resource.Key, live resource.Value, takeOver bool) string {
	want, ours, theirs := us.manifest.Values[key], us.claims[key], them.claims[key]
	delete(us.wants, key)
	if us.manifest.Excluded.Whole(key) {
		delete(us.claims, key)
		due := want.IsSet() && !us.seeded[key] && !ours.IsSet() && !theirs.IsSet()
		if due && live.Err != nil {
			return "fail"
		}
		us.seeded[key] = us.seeded[key] || want.IsSet()
		if due && live.IsUnset() {
			return "set"
		}
		return "none"
	}
	us.seeded[key] = false
	if want.IsSet() {
		conflict := theirs.IsSet() && theirs != want && them.wants[key] != want
		switch {
		case conflict && !takeOver:
			us.wants[key] = want
			return "fail"
		case live.Err != nil:
			return "fail"
		case conflict:
			delete(them.claims, key)
		}
		if us.claims[key] = want; live == want {
			return "none"
		}
		return "set"
	}
	mode := us.manifest.Mode
	byMode := !them.seeded[key] && (mode == resource.Authoritative || mode == resource.Operator && key == "antiAffinity")
	removes := (ours.IsSet() || byMode) && !theirs.IsSet() && !live.IsUnset()
	if removes && live.Err != nil {
		return "fail"
	}
	if delete(us.claims, key); removes {
		return "remove"
	}
	return "none"
}

// world is one namespace and its ledger.
type world struct {
	values resource.Values
	ledger *state.Ledger
}

// plan reads only what the planner asks for. The read of one policy may fail.
func (w *world) plan(us *team, takeOver bool, unreadable resource.Key) *Resource {
	in := Input{Source: us.name, Declared: []*resource.Declared{us.manifest}, Ledger: w.ledger, Options: Options{TakeOver: takeOver}}
	live := resource.Live{Exists: true, Values: resource.Values{}, Read: map[string]error{}}
	for _, p := range in.Reads(us.manifest) {
		if live.Read[p.Name] = nil; p.Name == unreadable.Policy() {
			live.Read[p.Name] = unknown.Err
		}
	}
	for key, value := range w.values {
		if err, asked := live.Read[key.Policy()]; asked && err == nil && value.IsSet() {
			live.Values[key] = value
		}
	}
	return Diff(in, in.Removals(), map[resource.ID]resource.Live{orders: live}).Finish().Resource(orders)
}

func (w *world) carryOut(r *Resource) {
	for _, change := range r.Writable() {
		w.values[change.Key] = change.After
		r.EditNext().Complete(state.Intent{Action: change.Action(), Key: change.Key, Claim: change.Claim, Seeds: change.Seeds})
	}
	w.ledger.Put(r.Next)
	for source, keys := range r.TakenOver {
		theirs := w.ledger.Record(source, orders).Clone()
		for _, key := range keys {
			if verdictOn(r, key) != "fail" {
				delete(theirs.Claims, key)
			}
		}
		w.ledger.Put(theirs)
	}
}

func verdictOn(r *Resource, key resource.Key) string {
	for _, change := range r.Changes {
		if change.Key == key {
			return verdict(&Resource{Steps: Steps{Changes: []*Change{change}}})
		}
	}
	return "none"
}

func (w *world) apply(t *rapid.T, us, them *team, takeOver bool, unreadable resource.Key) {
	r := w.plan(us, takeOver, unreadable)
	for _, change := range r.Writable() {
		theirs := them.claims[change.Key]
		switch {
		case change.Key == unreadable || historyValues[change.Key] == nil:
			t.Fatalf("%s is written, but is unknown or was never set", change.Key)
		case change.After.IsUnset() && !us.claims[change.Key].IsSet() && us.manifest.Mode == resource.Owned:
			t.Fatalf("%s is removed, but is not claimed", change.Key)
		case theirs.IsSet() && change.After != theirs && !takeOver && (change.After.IsUnset() || change.After != them.wants[change.Key]):
			t.Fatalf("%s is overwritten, but %s claims it", change.Key, them.name)
		case change.After != us.manifest.Values[change.Key]:
			t.Fatalf("%s becomes %v, which is not declared", change.Key, change.After)
		}
	}
	for _, key := range historyKeys {
		live := w.values[key]
		if key == unreadable {
			live = unknown
		}
		// A family that cannot be read may fail as a whole, so its items are held only to the checks above.
		wholeFails := key.Item() != "" && verdictOn(r, resource.Key(key.Policy())) == "fail"
		if got, want := verdictOn(r, key), us.expect(them, key, live, takeOver); got != want && (!wholeFails || want != "fail") {
			t.Fatalf("%s: got %s, want %s", key, got, want)
		}
	}
	w.carryOut(r)
	for _, source := range []*team{us, them} {
		for _, key := range historyKeys {
			got, want := Input{Source: source.name, Ledger: w.ledger}.ownRecord(orders).Claims[key], source.claims[key]
			if (got != "") != want.IsSet() || want.IsSet() && got != want.Digest() {
				t.Fatalf("%s claims %s as %q, want the digest of %v", source.name, key, got, want)
			}
		}
	}
	if again := w.plan(us, takeOver, unreadable); again.Writes() {
		t.Fatalf("a second plan writes %s", again.Writable()[0].Key)
	}
}

// check tries the same histories at every run, and many more of them under the soak.
func check(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	settings := map[string]string{"rapid.seed": "1"}
	if testbed.Soak() {
		settings["rapid.checks"] = "10000"
	}
	for name, value := range settings {
		if f := flag.Lookup(name); f.Value.String() == f.DefValue {
			if err := f.Value.Set(value); err != nil {
				t.Fatal(err)
			}
		}
	}
	rapid.Check(t, property)
}

// TestHistories has two sources and a person edit one namespace. Pass -rapid.seed for other histories.
func TestHistories(t *testing.T) {
	check(t, func(t *rapid.T) {
		w, teams := &world{values: resource.Values{}, ledger: state.NewLedger()}, []*team{newTeam("a"), newTeam("b")}
		keys, who := rapid.SampledFrom(historyKeys), rapid.IntRange(0, 1)
		edit := func(t *rapid.T, values resource.Values) {
			key := keys.Draw(t, "key")
			if values[key] = rapid.SampledFrom(historyValues[key]).Draw(t, "value"); values[key].IsUnset() {
				delete(values, key)
			}
		}
		for range 60 {
			i := who.Draw(t, "source")
			us := teams[i]
			switch rapid.SampledFrom([]string{"edit", "edit", "edit", "by hand", "mode", "exclude", "nothing"}).Draw(t, "step") {
			case "edit":
				edit(t, us.manifest.Values)
			case "by hand":
				edit(t, w.values)
			case "mode":
				us.manifest.Mode = rapid.SampledFrom([]resource.Mode{resource.Owned, resource.Operator, resource.Authoritative}).Draw(t, "mode")
			case "exclude":
				if key := keys.Draw(t, "key"); us.manifest.Excluded.Whole(key) {
					delete(us.manifest.Excluded, key)
				} else {
					us.manifest.Excluded.Add(key)
				}
			}
			if rapid.Bool().Draw(t, "applies") {
				unreadable := rapid.SampledFrom(append([]resource.Key{"", "", ""}, historyKeys...)).Draw(t, "unreadable")
				w.apply(t, us, teams[1-i], rapid.IntRange(0, 4).Draw(t, "takes over at 4") == 4, unreadable)
			}
		}
	})
}
