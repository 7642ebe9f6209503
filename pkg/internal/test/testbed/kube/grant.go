package kube

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// overlay gives each namespace a ClusterRoleBinding of its own, so that tests do not take it from each other.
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

	dir, err := os.MkdirTemp(c.servers.Dir, "grant-")
	must(t, err)
	must(t, os.CopyFS(filepath.Join(dir, "rbac"), os.DirFS(filepath.Join(c.root, "infra", "rbac"))))
	for name, text := range map[string]string{
		"namespace.yaml":     fmt.Sprintf("apiVersion: v1\nkind: Namespace\nmetadata: {name: %q}\n", namespace),
		"kustomization.yaml": fmt.Sprintf(overlay, namespace, base, strings.Join(components, ", "), account),
	} {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	// Server-side, so that the labels of a namespace that already exists stay.
	c.Must(t, "", "apply", "--server-side", "--kustomize", dir)

	kubeconfigPath = filepath.Join(dir, "kubeconfig")
	token := c.Must(t, "", "create", "token", account, "--namespace", namespace)
	must(t, c.writeKubeconfig(kubeconfigPath, strings.TrimSpace(token), namespace))
	for _, path := range probes {
		must(t, c.await(func() error {
			_, err := c.Kubectl("", "--kubeconfig", kubeconfigPath, "get", "--raw", path)
			return err
		}))
	}
	return kubeconfigPath
}
