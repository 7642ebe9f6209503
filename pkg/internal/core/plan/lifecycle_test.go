package plan

import (
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/core/state"
)

var lifecycleTopics = []resource.ID{
	{Kind: resource.Topic, Name: "persistent://acme/orders/a"},
	{Kind: resource.Topic, Name: "persistent://acme/orders/b"},
	{Kind: resource.Topic, Name: "persistent://acme/orders/c"},
}

// terms are what a manifest says about its topic's end.
type terms struct{ CleanUp, Force bool }

// owner is a source's manifests, and what the rules say that the ledger knows of them.
type owner struct {
	name               string
	declared, recorded map[resource.ID]terms
	owns               map[resource.ID]bool
}

// circumstances are those of one run. Unselected and Unreadable may be no topic at all.
type circumstances struct {
	Unselected, Unreadable       resource.ID
	Adopt, Gap, Partial, Approve bool
	Budget                       int
}

// estate is the topics on a broker, and its ledger.
type estate struct {
	exists, busy map[resource.ID]bool
	ledger       *state.Ledger
}

// expect is the rules for deleting: it gives each topic's create, delete, release or fail.
func (us *owner) expect(them *owner, e *estate, c circumstances) map[resource.ID]state.Action {
	want, pending := map[resource.ID]state.Action{}, 0
	for _, id := range lifecycleTopics {
		_, declared := us.declared[id]
		last, recorded := us.recorded[id]
		_, shared := them.recorded[id]
		ends := !declared && last.CleanUp && us.owns[id] && !shared
		if ends && (e.exists[id] || id == c.Unselected || id == c.Unreadable) {
			pending++
		}
		switch {
		case id == c.Unselected, !declared && (!recorded || c.Gap || c.Partial):
		case id == c.Unreadable && (declared || ends):
			want[id] = "fail"
		case declared && !e.exists[id]:
			want[id] = state.Create
		case declared:
		case !ends || !e.exists[id]:
			want[id] = state.Release
		case e.busy[id] && !last.Force:
			want[id] = "fail"
		default:
			want[id] = state.Delete
		}
	}
	for id, action := range want {
		if !c.Approve && (action == state.Delete && pending > c.Budget || len(us.declared) == 0) {
			want[id] = "fail"
		}
	}
	return want
}

func (e *estate) plan(us *owner, c circumstances) *Plan {
	in := Input{Source: us.name, Ledger: e.ledger, Empty: len(us.declared) == 0, Gaps: resource.Gaps{Partial: c.Partial}, Options: Options{
		Adopt: c.Adopt, Budget: c.Budget, Selects: func(s resource.Subject) bool { return s.ID != c.Unselected },
	}}
	if c.Gap {
		in.Gaps.HoldAbsent = "a manifest is misspelt"
	}
	live := map[resource.ID]resource.Live{}
	for _, id := range lifecycleTopics {
		if says, declared := us.declared[id]; declared {
			meta := resource.Meta{Files: []string{"main.yaml"}, CleanUp: says.CleanUp, ForceDelete: says.Force}
			in.Declared = append(in.Declared, &resource.Declared{ID: id, Mode: resource.Owned, Meta: meta})
		}
		switch {
		case id == c.Unselected:
		case id == c.Unreadable:
			live[id] = resource.Live{Err: unknown.Err}
		case e.busy[id]:
			live[id] = resource.Live{Exists: true, Blockers: resource.DeletionBlockers{Busy: "it has unread messages"}}
		default:
			live[id] = resource.Live{Exists: e.exists[id]}
		}
	}
	p := Diff(in, in.Removals(), live).Finish()
	if c.Approve && p.Approval != nil {
		in.Approved = []string{p.Approval.ID}
		return Diff(in, in.Removals(), live).Finish()
	}
	return p
}

func (e *estate) apply(t *rapid.T, us, them *owner, c circumstances) {
	got := map[resource.ID]state.Action{}
	want := us.expect(them, e, c)
	for _, r := range e.plan(us, c).Resources {
		if r.Failure != nil {
			got[r.ID] = "fail"
			// A first run that fails claims nothing, which the model has no word for.
			if e.ledger.Record(us.name, r.ID) != nil && r.Next != nil {
				e.ledger.Put(r.Next)
			}
			continue
		}
		if r.Action != "" {
			got[r.ID] = r.Action
		}
		next := &state.Record{Source: us.name, ID: r.ID}
		if r.Next != nil {
			next = r.EditNext()
			next.Complete(state.Intent{Action: r.Action})
			next.Digest = "applied"
		}
		e.ledger.Put(next)
	}
	if !maps.Equal(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
	for _, id := range lifecycleTopics {
		says, declared := us.declared[id]
		_, recorded := us.recorded[id]
		observed := id != c.Unselected && id != c.Unreadable
		if declared && (recorded || observed) {
			us.recorded[id], us.owns[id] = says, us.owns[id] || observed && (c.Adopt || want[id] == state.Create)
		}
		switch want[id] {
		case state.Create:
			e.exists[id] = true
		case state.Delete:
			e.exists[id], e.busy[id] = false, false
			fallthrough
		case state.Release:
			delete(us.recorded, id)
			delete(us.owns, id)
		}
	}
	e.dropEmptyRecords()
}

// dropEmptyRecords stands in for the ledger's tombstones.
func (e *estate) dropEmptyRecords() {
	records := e.ledger.Records("")
	e.ledger = state.NewLedger()
	for _, record := range records {
		if record.Declares() {
			e.ledger.Put(record)
		}
	}
}

// TestHistoriesOfLifecycles holds P5 to P7 while two sources and a person create, fill, adopt and drop topics.
func TestHistoriesOfLifecycles(t *testing.T) {
	check(t, func(t *rapid.T) {
		e := &estate{exists: map[resource.ID]bool{}, busy: map[resource.ID]bool{}, ledger: state.NewLedger()}
		var owners []*owner
		for _, name := range []string{"a", "b"} {
			owners = append(owners, &owner{name, map[resource.ID]terms{}, map[resource.ID]terms{}, map[resource.ID]bool{}})
		}
		seldom := rapid.SampledFrom([]bool{false, false, false, true})
		seldomTopic := rapid.SampledFrom(slices.Concat(make([]resource.ID, 6), lifecycleTopics))
		for range 60 {
			i, id := rapid.SampledFrom([]int{0, 0, 1}).Draw(t, "source"), rapid.SampledFrom(lifecycleTopics).Draw(t, "topic")
			switch rapid.SampledFrom([]string{"declare", "omit", "declare", "omit", "by hand", "traffic"}).Draw(t, "step") {
			case "declare":
				owners[i].declared[id] = terms{CleanUp: !seldom.Draw(t, "keep"), Force: seldom.Draw(t, "force")}
			case "omit":
				delete(owners[i].declared, id)
			case "by hand":
				e.exists[id], e.busy[id] = !e.exists[id], false
			case "traffic":
				e.busy[id] = e.exists[id] && !e.busy[id]
			}
			if rapid.Bool().Draw(t, "applies") {
				e.apply(t, owners[i], owners[1-i], circumstances{
					Unselected: seldomTopic.Draw(t, "unselected"), Unreadable: seldomTopic.Draw(t, "unreadable"),
					Adopt: seldom.Draw(t, "adopt"), Gap: seldom.Draw(t, "gap"), Partial: seldom.Draw(t, "partial"),
					Approve: seldom.Draw(t, "approve"), Budget: rapid.IntRange(0, 2).Draw(t, "budget"),
				})
			}
		}
	})
}
