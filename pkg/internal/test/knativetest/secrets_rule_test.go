package knativetest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
)

func TestOnlyTheComponentGivesAccessToSecrets(t *testing.T) {
	t.Parallel()
	cluster, dir := sharedCluster(t), t.TempDir()
	must.NoError(t, os.CopyFS(filepath.Join(dir, "infra"), os.DirFS(infra)))
	for _, base := range []string{"knative", "deployment/serve", "rbac/source"} {
		for components, want := range map[string]int{"": 0, "infra/rbac/secrets": 1} {
			overlay := fmt.Appendf(nil, "resources: [infra/%s]\ncomponents: [%s]\n", base, components)
			must.NoError(t, os.WriteFile(filepath.Join(dir, "kustomization.yaml"), overlay, 0o600))
			if got := strings.Count(cluster.MustKubectl(t, "", "kustomize", dir), "- secrets\n"); got != want {
				t.Errorf("%s with the components [%s] has %d rules on Secrets, want %d", base, components, got, want)
			}
		}
	}
}
