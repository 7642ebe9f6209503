package diag

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
)

func TestProblemsAreSortedAndPrintedOnce(t *testing.T) {
	var list List
	list.Add(Warning, Place{"b.yaml", 10, "spec.x"}, "is odd", "remove it")
	list.Add(Warning, Place{"b.yaml", 9, ""}, "is early", "")
	list.Add(Note, Place{File: "a.yaml"}, "is skipped", "")
	list.Add(Warning, Place{"b.yaml", 10, "spec.x"}, "is odd", "remove it")
	if list.HasErrors() {
		t.Error("warnings and notes count as errors")
	}
	list.Add(Error, Place{}, "has no place", "")

	want := []string{"has no place", "a.yaml: is skipped", "b.yaml:9: is early", "b.yaml:10: spec.x: is odd; remove it"}
	if got := list.Sorted().Strings(); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if got := list.Of(Error).Strings(); !list.HasErrors() || !slices.Equal(got, want[:1]) || list[0].Message != "is odd" {
		t.Errorf("the errors are %q, and the list is now %v", got, list)
	}
}

func TestSuggestions(t *testing.T) {
	known := []string{"retentionTime", "partitions"}
	for _, c := range []struct {
		word       string
		candidates []string
		want       string
		isTypo     bool
	}{
		{"PARTITIONS", known, `did you mean "partitions"?`, true},
		{"partitoins", known, `did you mean "partitions"?`, true},
		{"retention", known, `did you mean "retentionTime"?`, false},
		{"colour", known, "use one of retentionTime, partitions", false},
		{"colour", nil, "remove it, or look its name up in the reference", false},
		{"colour", strings.Split("abdefghijkmnp", ""), "remove it, or look its name up in the reference", false},
	} {
		if got, isTypo := Suggest(c.word, c.candidates), IsTypo(c.word, c.candidates); got != c.want || isTypo != c.isTypo {
			t.Errorf("%s: got %q (typo: %t), want %q (%t)", c.word, got, isTypo, c.want, c.isTypo)
		}
	}
}

func TestClipSplitsNoCharacter(t *testing.T) {
	for limit, want := range map[int]string{2: "a…", 3: "aé…", 4: "aéb"} {
		if got := Clip("aéb", limit); got != want {
			t.Errorf("at %d: got %q, want %q", limit, got, want)
		}
	}
}

func TestInvisibleCharactersAreEscaped(t *testing.T) {
	const text = "é\x1b\n\u202e\U000e0041"
	if got, want := Printable(text), `é\x1b\n\u202e\U000e0041`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	var out strings.Builder
	err := json.NewEncoder(JSONWriter{&out}).Encode(text)
	if want := `"é\u001b\n\u202e\udb40\udc41"` + "\n"; err != nil || out.String() != want {
		t.Errorf("got %s, %v; want %s", out.String(), err, want)
	}
}
