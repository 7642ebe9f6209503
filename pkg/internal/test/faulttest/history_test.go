package faulttest

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/proxy"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
)

var limits = []string{"maxConsumers", "maxProducers"}

// values are a topic's limits as the broker spells them. Unset is "".
type values map[string]string

// turn is an edit of a manifest, perhaps one by hand, and an apply.
type turn struct {
	Source                  int
	Key, Value              string
	HandKey, HandValue      string
	Unreadable              string
	Authoritative, TakeOver bool
}

var turns = rapid.Custom(func(t *rapid.T) turn {
	value, seldomKey := rapid.SampledFrom([]string{"", "0", "1"}), rapid.SampledFrom(append([]string{"", "", "", ""}, limits...))
	seldom := rapid.SampledFrom([]bool{false, false, false, true})
	return turn{
		Source: rapid.IntRange(0, 1).Draw(t, "source"), Key: rapid.SampledFrom(limits).Draw(t, "key"), Value: value.Draw(t, "value"),
		HandKey: seldomKey.Draw(t, "by hand"), HandValue: value.Draw(t, "value by hand"), Unreadable: seldomKey.Draw(t, "unreadable"),
		Authoritative: seldom.Draw(t, "authoritative"), TakeOver: seldom.Draw(t, "take over"),
	}
})

// team is a source, and what the diff table says that it claims and waits for.
type team struct {
	*rig.Source
	declared, claims, wants values
}

// expect is the diff table for one policy. It returns the write's method, if there is one, and updates the model.
func (us *team) expect(them *team, live values, key string, turn turn) (method string, fails bool) {
	want, theirs, unknown := us.declared[key], them.claims[key], key == turn.Unreadable
	delete(us.wants, key)
	if want == "" {
		removes := (us.claims[key] != "" || turn.Authoritative) && theirs == ""
		if removes && unknown {
			return "", true
		}
		if delete(us.claims, key); !removes || live[key] == "" {
			return "", false
		}
		live[key] = ""
		return http.MethodDelete, false
	}
	conflict := theirs != "" && theirs != want && them.wants[key] != want
	switch {
	case conflict && !turn.TakeOver:
		us.wants[key] = want
		return "", true
	case unknown:
		return "", true
	case conflict:
		delete(them.claims, key)
	}
	if us.claims[key] = want; live[key] == want {
		return "", false
	}
	live[key] = want
	return http.MethodPost, false
}

func (us *team) manifest(authoritative bool) rig.Manifest {
	var fields []string
	for key, value := range us.declared {
		if value != "" {
			fields = append(fields, key+": "+value)
		}
	}
	m := rig.Topic("kept", strings.Join(fields, ", "))
	if authoritative {
		return m.Annotated("pulsync.io/mode: authoritative")
	}
	return m
}

type seed int

func (s seed) String() string { return fmt.Sprint("seed ", int(s)) }

// TestHistoriesOnTheBroker holds P1 to P3 while two sources and a person edit one topic.
func TestHistoriesOnTheBroker(t *testing.T) {
	t.Parallel()
	seeds, length := []seed{1}, 16
	if testbed.Soak() {
		seeds, length = []seed{1, 2, 3, 4, 5, 6}, 40
	}
	atOnce(t, 3, seeds, func(t *testing.T, s seed) { replay(t, rapid.SliceOfN(turns, length, length).Example(int(s))) })
}

func replay(t *testing.T, history []turn) {
	r := rig.New(t)
	// A bulk read would go round the read that is to fail.
	r.Config.Connections[0].SingleReads = true
	r.Hand(http.MethodPut, ns, "")
	r.Hand(http.MethodPut, kept, "")
	live := values{}
	teams := []*team{{r.Source("a"), values{}, values{}, values{}}, {r.Source("b"), values{}, values{}, values{}}}
	for _, turn := range history {
		t.Logf("%+v", turn)
		us, them := teams[turn.Source], teams[1-turn.Source]
		if turn.HandKey != "" {
			method := http.MethodPost
			if live[turn.HandKey] = turn.HandValue; turn.HandValue == "" {
				method = http.MethodDelete
			}
			r.Hand(method, kept+"/"+turn.HandKey, turn.HandValue)
		}
		us.declared[turn.Key], us.Job.Request.TakeOver = turn.Value, turn.TakeOver
		heal := r.Inject(proxy.Fault{Method: http.MethodGet, Path: "/kept/" + turn.Unreadable + "$", Status: http.StatusForbidden})
		run := us.Declare(us.manifest(turn.Authoritative)).Try()
		heal()

		var writes []string
		failures := 0
		if turn.Authoritative && turn.Unreadable != "" {
			// The mode also claims the limit's global twin, which is read at the same path.
			failures++
		}
		for _, key := range limits {
			if method, fails := us.expect(them, live, key, turn); fails {
				failures++
			} else if method != "" {
				writes = append(writes, method+" "+kept+"/"+key)
			}
		}
		if run.WroteInAnyOrder(writes...); run.Counts.Failed != failures || run.Succeeded != (failures == 0) {
			t.Fatalf("want %d failures:\n%s", failures, run)
		}
		for _, key := range limits {
			r.Holds(kept+"/"+key, live[key])
		}
		var claimed []string
		for _, record := range run.Outcome.Runs[0].Records {
			for key := range record.Claims {
				claimed = append(claimed, string(key))
			}
		}
		if slices.Sort(claimed); !slices.Equal(claimed, slices.Sorted(maps.Keys(us.claims))) {
			t.Fatalf("the ledger has the claims %q, want %v", claimed, us.claims)
		}
	}
}
