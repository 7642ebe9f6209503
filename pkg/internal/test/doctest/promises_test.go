package doctest

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var namedTest = regexp.MustCompile("`(\\w+)\\.(Test\\w+)`")

func TestTheTestsThatHoldThePromisesExist(t *testing.T) {
	named := namedTest.FindAllStringSubmatch(read(t, "docs/promises.md"), -1)
	if len(named) == 0 {
		t.Fatal("the page names no test")
	}
	for _, name := range named {
		files, _ := filepath.Glob(filepath.Join("pkg/internal", name[1], "*_test.go"))
		hasTest := func(file string) bool { return strings.Contains(read(t, file), "\nfunc "+name[2]+"(") }
		if !slices.ContainsFunc(files, hasTest) {
			t.Errorf("there is no %s", name[0])
		}
	}
}
