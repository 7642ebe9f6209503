package resource

import "testing"

func TestCutPartition(t *testing.T) {
	for name, want := range map[string][2]string{
		"a":                         {"a", ""},
		"a-partition-":              {"a-partition-", ""},
		"a-partition--1":            {"a-partition--1", ""},
		"a-partition-1x1":           {"a-partition-1x1", ""},
		"a-partition-0":             {"a", "0"},
		"a-partition-007":           {"a", "007"},
		"a-partition-1-partition-2": {"a-partition-1", "2"},
	} {
		if topic, digits := CutPartition(name); [2]string{topic, digits} != want {
			t.Errorf("%s: got %q and %q, want %q", name, topic, digits, want)
		}
	}
}
