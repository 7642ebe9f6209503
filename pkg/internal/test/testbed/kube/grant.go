package kube

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
)

// overlay gives each namespace a ClusterRoleBinding of its own, so that tests do not overwrite each other's.
const overlay = `namespace: %[1]q
resources: [namespace.yaml, %[2]s]
components: [%[3]s]
patches:
  - target: {kind: ClusterRoleBinding}
    patch: '[{"op": "replace", "path": "/metadata/name", "value": "%[4]s-%[1]s"}]'
`

// Grant creates a namespace, applies infra/rbac to it, and returns the path of a kubeconfig with a token of
// that service account. The extras "operator", "secrets" and "namespaces" add those components; "watch" takes the read-only account instead.
func (c *Cluster) Grant(t testing.TB, namespace string, extras ...string) (kubeconfigPath string) {
	t.Helper()
	base, account := "rbac", "pulsync"
	if slices.Contains(extras, "watch") {
		base, account = "rbac/watch", "pulsync-watch"
	}
	// probes are lists that succeed once the API server's authorizer has seen the roles.
	probes := []string{"/apis/pulsync.io/v1alpha1/namespaces/" + namespace + "/pulsartenants"}
	var components []string
	for _, extra := range extras {
		switch extra {
		case "operator", "secrets":
			components = append(components, "rbac/"+extra)
		case "namespaces":
			components, probes = append(components, base+"/namespaces"), append(probes, "/api/v1/namespaces")
		case "watch":
		default:
			t.Fatalf("infra/rbac has no extra %q", extra)
		}
	}

	dir := must.Value(os.MkdirTemp(c.servers.Dir, "grant-"))(t)
	must.NoError(t, os.CopyFS(filepath.Join(dir, "rbac"), os.DirFS(must.RepoPath("infra/rbac"))))
	must.WriteFile(t, filepath.Join(dir, "namespace.yaml"), fmt.Sprintf("apiVersion: v1\nkind: Namespace\nmetadata: {name: %q}\n", namespace))
	must.WriteFile(t, filepath.Join(dir, "kustomization.yaml"), fmt.Sprintf(overlay, namespace, base, strings.Join(components, ", "), account))
	// A server-side apply keeps the labels of a namespace that already exists.
	c.MustKubectl(t, "", "apply", "--server-side", "--kustomize", dir)

	kubeconfigPath = filepath.Join(dir, "kubeconfig")
	token := c.MustKubectl(t, "", "create", "token", account, "--namespace", namespace)
	must.NoError(t, c.writeKubeconfig(kubeconfigPath, strings.TrimSpace(token), namespace))
	must.NoError(t, c.awaitReadable(kubeconfigPath, probes...))
	return kubeconfigPath
}
