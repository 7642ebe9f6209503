package selector

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/core/resource"
)

var (
	declared = resource.Subject{
		ID: resource.ID{Kind: resource.Topic, Name: "persistent://a/b/c"}, Kind: "PulsarTopic", ManifestName: "orders-12",
		Labels:     map[string]string{"team": "a", "env": "x", "example.com/team": "b", "blank": "", "kind": "odd", "note": "a, (b)"},
		APIVersion: "pulsync.io/v1alpha1", Annotations: map[string]string{"example.com/tier": "gold"},
		Spec: func() json.RawMessage {
			return []byte(`{"name":"persistent://a/b/c","partitions":8,"persistent":false,"properties":{"a.b":"c"},"shadowTopics":["x"]}`)
		},
	}
	gone = resource.Subject{ID: declared.ID, Kind: declared.Kind, ManifestName: declared.ManifestName, Labels: declared.Labels, Gone: true}
)

var conditions = map[string]struct{ declared, gone truth }{
	"team=a,env in (x,y)":                   {yes, yes},
	"team=a,env=y":                          {no, no},
	"tier notin (a),!tier":                  {yes, yes},
	"spec.example.com/x!=a":                 {yes, yes},
	"label: tier NOTIN (a)":                 {no, no},
	"label: team notin (b)":                 {yes, yes},
	"label: tier IN (a)":                    {no, no},
	"label:team IN a":                       {yes, yes},
	"label: kind IN (odd)":                  {yes, yes},
	"label: example.com/team IN (a)":        {no, no},
	"label: example.com/team IN (b)":        {yes, yes},
	`label: blank IN ("")`:                  {yes, yes},
	`label: note IN (x, 'a, (b)')`:          {yes, yes},
	"label: blank EXISTS":                   {yes, yes},
	"label: tier DOESNOTEXIST":              {yes, yes},
	"label: team DoesNotExists":             {no, no},
	"label: tier MATCHES (.*)":              {no, no},
	"label: tier DOESNOTMATCH (.*)":         {yes, yes},
	"kind IN (PulsarTenant, PulsarTopic)":   {yes, yes},
	"field: kind in (PulsarTenant)":         {no, no},
	"field: name IN (persistent://a/b/c)":   {yes, yes},
	"field: namespace IN a/b":               {yes, yes},
	"metadata.labels.example.com/team IN b": {yes, yes},
	"metadata.name MATCHES (orders)":        {no, no},
	"metadata.name MATCHES (o|orders-12)":   {yes, yes},
	"metadata.name MATCHES (o.*, x.*)":      {no, no},
	"metadata.name DOESNOTMATCH (x.*, o.*)": {no, no},
	`metadata.name MATCHES ([^,)]+\)?)`:     {yes, yes},
	"spec.name IN (persistent://a/b/c)":     {yes, unknown},
	"spec.partitions IN (8)":                {yes, unknown},
	"spec.persistent IN (false)":            {yes, unknown},
	"spec.properties.a.b IN (c)":            {yes, unknown},
	"spec.messageTTL DOESNOTEXIST":          {yes, unknown},
	"spec.messageTTL DOESNOTMATCH (x)":      {yes, unknown},
	"spec.shadowTopics NOTIN (x)":           {unknown, unknown},
	"apiVersion NOTIN (x)":                  {yes, unknown},
	"expr: resource.spec.partitions > 4":    {yes, unknown},
	"expr: resource.spec.messageTTL == 1":   {unknown, unknown},
	"expr: !has(resource.spec.messageTTL)":  {yes, unknown},
	"expr: resource.kind":                   {unknown, unknown},
	"expr: resource.tenant == 'a'":          {yes, yes},

	`metadata.name MATCHES ((orders|bills)-\d{1,3})`:          {yes, yes},
	"metadata.annotations.example.com/tier IN (gold)":         {yes, unknown},
	"expr: resource.?spec.?maxProducers.orValue(0) == 0":      {yes, unknown},
	"expr: !('x' in resource.metadata.annotations)":           {yes, unknown},
	"expr: resource.spec.partitions > 9 || resource.name!=''": {yes, yes},
}

func selects(t *testing.T, subject resource.Subject, match string, texts ...string) bool {
	t.Helper()
	s, err := Parse(texts, match)
	if err != nil {
		t.Fatal(err)
	}
	return s.Selects(subject)
}

func TestConditions(t *testing.T) {
	for text, want := range conditions {
		for subject, want := range map[*resource.Subject]truth{&declared: want.declared, &gone: want.gone} {
			for match, selected := range map[string]bool{"all": want == yes, "ANY": want == yes, "None": want == no} {
				if got := selects(t, *subject, match, text); got != selected {
					t.Errorf("%s of %q, gone %v: selected %v", match, text, subject.Gone, got)
				}
			}
		}
	}
}

func TestMatch(t *testing.T) {
	const untold = "spec.partitions EXISTS"
	for _, c := range []struct {
		match string
		texts []string
		want  bool
	}{
		{"", nil, true},
		{"all", []string{"team=a", untold}, false},
		{"any", []string{"team=a", untold}, true},
		{"none", []string{"team=b", untold}, false},
		{"none", []string{"team=b", "env=y"}, true},
		{"any", []string{"team=a,env=y"}, false},
		{"any", []string{"label: team IN (a), env IN (y)"}, true},
		{"all", []string{"label: team IN (a) env IN (y)"}, false},
	} {
		if got := selects(t, gone, c.match, c.texts...); got != c.want {
			t.Errorf("%s of %q = %v", c.match, c.texts, got)
		}
	}
}

var refusals = map[string]string{
	" ":                                         "it is empty",
	"kind in (PulsarTopic)":                     "could be a field or a label",
	"team=a,metadata.name=x":                    "could be a field or a label",
	"tenant IN (a)":                             "could be a field or a label",
	"env IN (x)":                                "start the selector with label:",
	"kind EXISTS, env in (x)":                   "env is not a field",
	"env in (x), kind IN (y)":                   "a selector of its own",
	"lable: team IN (a)":                        "not a kind of selector",
	"label: team=a":                             "expected a key and an operator",
	"label: $ team IN (a)":                      "expected a key and an operator",
	"label: team IN (a) junk":                   "expected a key and an operator",
	"label: team IN (a),":                       "expected a key and an operator",
	"label: team EXISTS (a)":                    "expected a key and an operator",
	"label: team IN (a":                         "close the list",
	"label: team IN (a b)":                      "put commas",
	"label: team IN ()":                         "a value is missing",
	"label: team IN ('a)":                       "quote is not closed",
	"label: team MATCH (a)":                     `did you mean "MATCHES"`,
	"label: team MATCHES ('a)|(b')":             "RE2",
	"kind NOTIN (PulsarTopik)":                  `did you mean "PulsarTopic"`,
	"spec.partitons EXISTS":                     `did you mean "partitions"`,
	"expr: resource.kind ==":                    "correct the CEL",
	"expr: 1 + 1":                               "not true or false",
	"expr: has(resource.metdata)":               `did you mean "metadata"`,
	"expr: resource.metadata.?lable.hasValue()": "has no field",
}

func TestRefusals(t *testing.T) {
	for text, want := range refusals {
		if _, err := Parse([]string{text}, ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v, want %q", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for text := range conditions {
		f.Add(text)
	}
	for text := range refusals {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		some, err := Parse([]string{text}, "any")
		if err != nil {
			if !strings.Contains(err.Error(), "; ") {
				t.Fatalf("no remedy: %v", err)
			}
			return
		}
		if len(some.terms) == 0 {
			t.Fatal("no condition was read")
		}
		if some.Selects(declared) && selects(t, declared, "none", text) {
			t.Fatal("both any and none select it")
		}
		for _, holds := range some.terms {
			if answer := holds(gone); answer != unknown && answer != holds(declared) && !strings.Contains(text, "expr") {
				t.Fatal("removing the manifest reverses the answer")
			}
		}
	})
}
