package rules

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/base/diag"
	"github.com/pulsync/pulsync/pkg/internal/core/plan"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/core/state"
)

func compiled(t *testing.T, expression string) Rules {
	t.Helper()
	rules, problems := Compile([]Definition{{Name: "r", Expression: expression}}, func(string) diag.Place { return diag.Place{} })
	if len(problems) > 0 {
		t.Fatal(problems)
	}
	return rules
}

func TestWhatCannotBeEvaluatedFails(t *testing.T) {
	d := &resource.Declared{
		ID:   resource.ID{Kind: resource.Topic, Name: "persistent://a/b/c"},
		Spec: func() json.RawMessage { return []byte(`{"list":[` + strings.Repeat("1,", 200) + `1]}`) },
	}
	for expression, want := range map[string]string{
		"resource.spec.partitions < 3":         "no such key: partitions; declare it",
		"resource.metadata.labels.team == 'a'": "no such key: team",
		"resource.name":                        "gives string, not true or false",
		"resource.spec.list.all(a, resource.spec.list.all(b, resource.spec.list.all(c, a == c)))": "costs too much",
	} {
		if got := compiled(t, expression).Check("s", d).Of(diag.Error); len(got) != 1 || !strings.Contains(got[0].Message, want) {
			t.Errorf("%s: %v, want %q", expression, got, want)
		}
	}
}

func TestGoneIsNotOmitted(t *testing.T) {
	id := resource.ID{Kind: resource.Topic, Name: "persistent://a/b/c"}
	for _, read := range []string{"has(resource.metadata.annotations.keep)", "resource.?policies.?partitions.hasValue()"} {
		r := &plan.Resource{Steps: plan.Steps{ID: id, Action: state.Delete}, Subject: resource.Subject{ID: id, Gone: true}}
		compiled(t, "change.action != 'delete' || !"+read).Guard("s", "c", r)
		if !strings.Contains(fmt.Sprint(r.Failure), "is not known once the manifest is gone") {
			t.Errorf("%s: %v", read, r.Failure)
		}
	}
}

func TestSecretsStayOutOfMessages(t *testing.T) {
	d := &resource.Declared{
		ID: resource.ID{Kind: resource.Sink, Name: "a/b/c"}, Values: resource.Values{"configs": {JSON: `{"password":"hunter2"}`}},
		Spec: func() json.RawMessage { return []byte(`{"configs":{"password":"hunter2"}}`) },
	}
	if got := compiled(t, "resource.policies.configs.password == '[redacted]'").Check("s", d); len(got) != 0 {
		t.Errorf("policies are not redacted: %v", got)
	}
	if got := compiled(t, "{'a': true}[resource.spec.configs.password]").Check("s", d); len(got) != 1 || strings.Contains(got[0].Message, "hunter2") {
		t.Errorf("problems: %v", got)
	}
}
