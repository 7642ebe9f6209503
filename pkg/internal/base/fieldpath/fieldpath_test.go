package fieldpath

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestParse(t *testing.T) {
	for text, want := range map[string][]Path{
		"":                           nil,
		"spec.a, spec.b,\n.spec.c\n": {{"spec", "a"}, {"spec", "b"}, {"spec", "c"}},
		`$.spec.p["a.b, c"].d`:       {{"spec", "p", "a.b, c", "d"}},
		`spec.p['a"b'] spec.p.a\.b`:  {{"spec", "p", `a"b`}, {"spec", "p", "a.b"}},
	} {
		got, err := Parse(text)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("Parse(%q): %v\n%s", text, err, diff)
		}
	}
	for text, want := range map[string]string{"spec.roles[10]": "write spec.roles", "spec..a": "cannot read", `spec.p["a`: "cannot read", "spec.": "cannot read"} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Parse(%q) = %v, want %q", text, err, want)
		}
	}
}

func FuzzPathsReadBack(f *testing.F) {
	f.Add(`spec.a, $.spec.p["x.y"].z, spec.p['q'], a\.b`)
	f.Fuzz(func(t *testing.T, text string) {
		paths, _ := Parse(text)
		for _, path := range paths {
			if again, err := Parse(path.String()); err != nil || len(again) != 1 || !slices.Equal(again[0], path) {
				t.Fatalf("%q is spelt %s, which reads as %q, %v", []string(path), path, again, err)
			}
		}
	})
}
