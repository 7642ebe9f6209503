package decode

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pulsync/pulsync/pkg/internal/base/diag"
)

type sample struct {
	Name   string            `json:"name,omitempty" required:"true"`
	Mode   string            `json:"mode,omitempty" enum:"repair,report"`
	Count  *int32            `json:"count,omitempty" min:"1"`
	Active bool              `json:"active,omitempty"`
	Roles  []string          `json:"roles,omitempty" minLength:"1"`
	Labels map[string]string `json:"labels,omitempty"`
	Extra  json.RawMessage   `json:"extra,omitempty"`
}

// decodeSample decodes the only document in text, and returns the result as JSON.
func decodeSample(t *testing.T, decoder *Decoder, text string) string {
	t.Helper()
	documents, problems := Documents("", []byte(text))
	if len(documents) != 1 || len(problems) > 0 {
		t.Fatalf("%q gives %d documents and %v", text, len(documents), problems)
	}
	var value sample
	Into(decoder, documents[0], "", &value)
	encoded, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(encoded)
}

func TestAcceptedSpellings(t *testing.T) {
	for reason, c := range map[string]struct{ text, want string }{
		"YAML 1.1 booleans":        {"{name: a, active: On}", `{"name":"a","active":true}`},
		"Helm's large integers":    {"{name: a, count: 1.048576e+06}", `{"name":"a","count":1048576}`},
		"null means omitted":       {"{name: a, count: null, labels: {x: null}}", `{"name":"a"}`},
		"own keys win over merged": {"{name: a, labels: {<<: [{x: 1, y: 1}], x: 2}}", `{"name":"a","labels":{"x":"2","y":"1"}}`},
		"aliases":                  {"{name: &n a, roles: [*n]}", `{"name":"a","roles":["a"]}`},
		"free-form values":         {"{name: a, extra: {z: [1, True, ~], a: 0x10}}", `{"name":"a","extra":{"a":"0x10","z":[1,true,null]}}`},
		"JSON's own escapes":       {`{"name": "a\/\ud83d\ude00"}`, `{"name":"a/😀"}`},
		"UTF-16":                   {"\xff\xfen\x00a\x00m\x00e\x00:\x00 \x00a\x00", `{"name":"a"}`},
		"empty documents":          {"---\n---\nname: a\n---\n# nothing\n", `{"name":"a"}`},
	} {
		var decoder Decoder
		if got := decodeSample(t, &decoder, c.text); got != c.want || len(decoder.Problems) > 0 {
			t.Errorf("%s: got %s and %v, want %s", reason, got, decoder.Problems, c.want)
		}
	}
}

func TestEveryProblemIsReportedWithItsLineAndField(t *testing.T) {
	decoder := Decoder{File: "f"}
	got := decodeSample(t, &decoder, "mode: repiar\ncount: 0\nactive: maybe\nroles:\n- ' '\n-\nlables: {}\nlabels: {a: b}\nlabels: {}\n")
	want := []string{
		`f:1: mode: "repiar" is not a known value; did you mean "repair"?`,
		"f:1: name: is required; add it, with a value",
		"f:2: count: 0 is too small; use 1 or more",
		`f:3: active: "maybe" is not a boolean; write true or false`,
		"f:5: roles[0]: must not be empty; give a name, or remove the line",
		"f:6: roles[1]: the item is empty; give it a value or remove it",
		`f:7: lables: unknown field; did you mean "labels"?`,
		"f:9: labels: duplicate key, first given on line 8; keep one, or put --- between two manifests",
	}
	if diff := cmp.Diff(want, decoder.Problems.Sorted().Strings()); diff != "" {
		t.Errorf("problems (-want +got):\n%s", diff)
	}
	if strings.Contains(got, "count") || strings.Contains(got, "mode") || !decoder.Has("count") || decoder.Misspelt != "lables" {
		t.Errorf("got %s, with the misspelt field %q", got, decoder.Misspelt)
	}
}

func TestAnInvalidValueGivesOneProblemAndShowsNoCredential(t *testing.T) {
	for text, want := range map[string]string{
		"{name: a, count: 010}":        "count: 010 has a leading zero",
		"{name: a, count: 2147483648}": "stay within 2147483647",
		"{name: a, count: 5m}":         "is not a whole number",
		"{name: a, roles: b}":          "roles: expected a list",
		"{name: a, labels: [b]}":       "labels: expected a mapping",
		"{name: [a]}":                  "name: expected a single value",
		"name: {{ .Values.name }}":     "name: this is an unrendered Helm template",
		"{name: a, token:hunter2}":     "token: has no space after its colon",
		"{name: a,hunter2}":            "[redacted]: unknown field",
		"{name: a, token=hunter2: b}":  "token=[redacted]: unknown field",
	} {
		var decoder Decoder
		decodeSample(t, &decoder, text)
		if got := decoder.Problems.Strings(); len(got) != 1 || !strings.Contains(got[0], want) || strings.Contains(got[0], "hunter2") {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestALenientDecoderOnlyWarnsOfUnknownFields(t *testing.T) {
	decoder := Decoder{Lenient: true}
	decodeSample(t, &decoder, "{name: a, somethingElse: b}")
	if len(decoder.Problems) != 1 || decoder.Problems[0].Severity != diag.Warning || !decoder.SawUnknown || decoder.Misspelt != "" {
		t.Errorf("got %+v", decoder)
	}
}

func TestUnquotedOldBooleansAreRefusedInUntypedValues(t *testing.T) {
	documents, _ := Documents("", []byte(`{a: [No], b: "no", c: false}`))
	var decoder Decoder
	decoder.RefuseYAML11Booleans(documents[0], "values")
	want := []string{`values.a[0]: No could be a boolean or text; write false, or "No" in quotes`}
	if diff := cmp.Diff(want, decoder.Problems.Strings()); diff != "" {
		t.Errorf("problems (-want +got):\n%s", diff)
	}
}

func TestFilesThatCannotBeParsed(t *testing.T) {
	for reason, c := range map[string]struct {
		text, want string
		line       int
	}{
		"a tab":               {"a: 1\n\tb: 2", "not valid YAML: found a tab character", 2},
		"a Markdown fence":    {"a: 1\n```\n", "remove the Markdown fence", 2},
		"a template action":   {"a: 1\n{{- if .X }}\nb: 2\n", "unrendered Helm template", 2},
		"deep nesting":        {strings.Repeat("[", 70) + strings.Repeat("]", 70), "nests deeper than 64", 1},
		"too many aliases":    {"a: &a [" + strings.Repeat("1,", 200) + "]\nb: [" + strings.Repeat("*a,", 200) + "]", "aliases expand", 1},
		"too many separators": {strings.Repeat(",", maxSeparators+1), "keys and items", 1},
	} {
		documents, problems := Documents("f", []byte(c.text))
		if len(documents) > 0 || len(problems) != 1 || problems[0].Line != c.line || !strings.Contains(problems[0].String(), c.want) {
			t.Errorf("%s: got %v, want %q on line %d", reason, problems, c.want, c.line)
		}
	}
}
