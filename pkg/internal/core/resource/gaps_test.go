package resource

import "testing"

func TestOriginStates(t *testing.T) {
	files := Gaps{States: map[string]OriginState{"empty.yaml": Unreadable}}
	named := Gaps{States: files.States, Partial: true}
	objects := Gaps{
		CustomResources: true, UnservedKinds: []ObjectKind{{Kind: "PulsarTopic"}, {Kind: "PulsarSink", Operator: true}},
		States: map[string]OriginState{
			"good.PulsarTenant": Present, "bad.PulsarTenant": Unreadable, "old.PulsarTenant": Deleting, "old-bad.PulsarTenant": Deleting | Unreadable,
		},
	}
	const notListed = " cannot be listed; install its custom resource definition"
	for _, c := range []struct {
		why    string
		gaps   Gaps
		origin string
		state  OriginState
		reason string
	}{
		{"a file that was read, or deleted, hides nothing", files, "a.yaml", Present, ""},
		{"a file never vanishes, whatever its name", files, "a.PulsarTopic", Present, ""},
		{"an empty file may be a failed command's output", files, "empty.yaml", Unreadable, "empty.yaml could not be read"},
		{"a file may exist beside the named ones", named, "a.yaml", NotNamed, "a.yaml was not among the files named"},
		{"a named file can be unreadable", named, "empty.yaml", NotNamed | Unreadable, "empty.yaml could not be read"},
		{"a valid object", objects, "good.PulsarTenant", Present, ""},
		{"an object with errors", objects, "bad.PulsarTenant", Unreadable, "bad.PulsarTenant could not be read"},
		{"an object that waits for the finalizer", objects, "old.PulsarTenant", Deleting, ""},
		{"invalid deletion settings may mean to keep", objects, "old-bad.PulsarTenant", Deleting | Unreadable, "old-bad.PulsarTenant could not be read"},
		{"an object that is not listed", objects, "gone.PulsarTenant", Vanished, ""},
		{"a file from before the source moved to Kubernetes", objects, "a.yaml", Vanished, ""},
		{"a kind without its definition", objects, "a.b.PulsarTopic", KindNotServed, "the kind of a.b.PulsarTopic" + notListed},
		{"an object that is named operator", objects, "operator.PulsarTopic", KindNotServed, "the kind of operator.PulsarTopic" + notListed},
		{"an operator's kind without its definition", objects, "a.PulsarSink.operator", KindNotServed, "the kind of a.PulsarSink.operator" + notListed},
		{"the operator's kind of that name is served", objects, "a.PulsarTopic.operator", Vanished, ""},
		{"pulsync's kind of that name is served", objects, "a.PulsarSink", Vanished, ""},
	} {
		if state, reason := c.gaps.StateOf(c.origin), c.gaps.ReasonToKeep([]string{c.origin}, nil); state != c.state || reason != c.reason {
			t.Errorf("%s: got %05b and %q, want %05b and %q", c.why, state, reason, c.state, c.reason)
		}
	}
}

func TestReasonToKeepForSeveralOrigins(t *testing.T) {
	named := Gaps{Partial: true, States: map[string]OriginState{"z.yaml": Unreadable}}
	for _, c := range []struct {
		why               string
		gaps              Gaps
		recorded, current []string
		want              string
	}{
		{"a hold covers even a record without origins", Gaps{Hold: "held"}, nil, nil, "held"},
		{"all the recorded files were named", named, []string{"a.yaml", "b.yaml"}, []string{"b.yaml", "a.yaml"}, ""},
		{"one of two files with the same base name was named", named, []string{"a.yaml", "a.yaml"}, []string{"a.yaml"}, "a.yaml was not among the files named"},
		{"an unreadable file is mentioned first", named, []string{"a.yaml", "z.yaml"}, nil, "z.yaml could not be read"},
	} {
		if got := c.gaps.ReasonToKeep(c.recorded, c.current); got != c.want {
			t.Errorf("%s: got %q, want %q", c.why, got, c.want)
		}
	}
}

func TestAmend(t *testing.T) {
	type settings = map[string]DeletionSettings
	for _, c := range []struct {
		why                      string
		recorded                 Meta
		deleting                 settings
		cleanUp, force, suspends bool
	}{
		{why: "nothing is being deleted", recorded: Meta{CleanUp: true, ForceDelete: true}, cleanUp: true, force: true},
		{why: "an edit can keep", recorded: Meta{CleanUp: true}, deleting: settings{"a": {Keep: true}}},
		{why: "suspending keeps", recorded: Meta{CleanUp: true}, deleting: settings{"a": {Suspend: true}}, suspends: true},
		{why: "an edit cannot turn keeping into deleting", deleting: settings{"a": {}}},
		{why: "an edit can stop forcing", recorded: Meta{ForceDelete: true}, deleting: settings{"a": {}}},
		{why: "one of two objects is enough to force", deleting: settings{"a": {ForceDelete: true}, "b": {}}, force: true},
		{why: "a template does not undo its output's annotation", recorded: Meta{Generated: true, ForceDelete: true}, deleting: settings{"a": {Template: true}}, force: true},
		{why: "a template's target has no say", recorded: Meta{Generated: true, CleanUp: true}, deleting: settings{"a": {Suspend: true, ForceDelete: true}}, cleanUp: true},
		{why: "a template has no say over a hand-written resource", recorded: Meta{CleanUp: true}, deleting: settings{"a": {Template: true, Keep: true}}, cleanUp: true},
	} {
		c.recorded.Files = []string{"a", "b"}
		gaps := Gaps{Deletions: c.deleting}
		if got, suspends := gaps.Amend(c.recorded), gaps.Suspends(c.recorded); got.CleanUp != c.cleanUp || got.ForceDelete != c.force || suspends != c.suspends {
			t.Errorf("%s: got %+v, suspended: %t", c.why, got, suspends)
		}
	}
}
