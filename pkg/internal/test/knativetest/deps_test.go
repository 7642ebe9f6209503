package knativetest

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
)

func TestBinariesLinkOnlyTheLibrariesThatTheyNeed(t *testing.T) {
	const (
		kubernetes = "k8s.io/"
		dynamic    = "k8s.io/client-go/dynamic"
		rest       = "k8s.io/client-go/rest"
		git        = "github.com/go-git/"
		pulsar     = "github.com/apache/pulsar-client-go/"
	)
	for function, libraries := range map[string]struct{ needed, barred []string }{
		"webhook": {barred: []string{kubernetes, git, pulsar}},
		"sweep":   {barred: []string{kubernetes, git, pulsar}},
		// Quantities and label selectors come from Kubernetes' libraries, so only its client is barred.
		"gitpush":  {needed: []string{git, pulsar}, barred: []string{dynamic, rest}},
		"crchange": {needed: []string{dynamic, pulsar}, barred: []string{git}},
	} {
		output, err := exec.Command("go", "list", "-deps", "github.com/pulsync/pulsync/functions/"+function).Output()
		must.NoError(t, err)
		packages := strings.Fields(string(output))
		find := func(library string) int {
			return slices.IndexFunc(packages, func(name string) bool { return strings.HasPrefix(name, library) })
		}
		for _, library := range libraries.needed {
			if find(library) < 0 {
				t.Errorf("%s does not link %s; if that has a new name, rename it here", function, library)
			}
		}
		for _, library := range libraries.barred {
			if i := find(library); i >= 0 {
				t.Errorf("%s links %s", function, packages[i])
			}
		}
	}
}
