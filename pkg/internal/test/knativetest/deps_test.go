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
	for path, libraries := range map[string]struct{ needed, barred []string }{
		"functions/webhook": {barred: []string{kubernetes, git, pulsar}},
		"functions/sweep":   {barred: []string{kubernetes, git, pulsar}},
		// Quantities and label selectors come from Kubernetes' libraries, so only its client is barred.
		"functions/gitpush":  {needed: []string{git, pulsar}, barred: []string{dynamic, rest}},
		"functions/crchange": {needed: []string{dynamic, pulsar}, barred: []string{git}},
		// The planner is no binary, but must stay free of every client.
		"pkg/internal/core/...": {barred: []string{pulsar, git, rest, "github.com/cloudevents/", "github.com/prometheus/"}},
	} {
		output, err := exec.Command("go", "list", "-deps", "github.com/pulsync/pulsync/"+path).Output()
		must.NoError(t, err)
		packages := strings.Fields(string(output))
		find := func(library string) int {
			return slices.IndexFunc(packages, func(name string) bool { return strings.HasPrefix(name, library) })
		}
		for _, library := range libraries.needed {
			if find(library) < 0 {
				t.Errorf("%s does not link %s; if that has a new name, rename it here", path, library)
			}
		}
		for _, library := range libraries.barred {
			if i := find(library); i >= 0 {
				t.Errorf("%s links %s", path, packages[i])
			}
		}
	}
}
