package git

import "testing"

func TestMergeLines(t *testing.T) {
	const ancestor, conflict = "a\nb\nc\nd\n", ""
	for _, c := range []struct{ base, head, want string }{
		{"x\na\nb\nc\nd\n", "a\nb\nc\nd\ny", "x\na\nb\nc\nd\ny"},
		{"b\nc\nd\n", "a\nb\nC\nd\n", "b\nC\nd\n"},
		{"A\nb\nc\nd\n", "A\nb\nc\nD\n", "A\nb\nc\nD\n"},
		{"A\nb\nc\nd\n", "a\nB\nc\nd\n", conflict},
		{ancestor + "x\n", ancestor + "y\n", conflict},
		{"\x00\nb\nc\nd\n", "a\nb\nc\nD\n", conflict},
	} {
		if got, clean := mergeLines(ancestor, c.base, c.head); got != c.want || clean != (c.want != conflict) {
			t.Errorf("%q and %q merge to %q (clean: %t), want %q", c.base, c.head, got, clean, c.want)
		}
	}
}
