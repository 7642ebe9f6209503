package crdtest

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/kube"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
)

func pulsyncKinds() []string {
	return append(policy.ManifestKinds(), "PulsarConnection", "PulsarTemplate")
}

// rights asks the API server all that an account may do in a namespace, less what every account may.
func rights(t *testing.T, kubeconfig, namespace string) []string {
	t.Helper()
	request := fmt.Sprintf(`{"apiVersion": "authorization.k8s.io/v1", "kind": "SelfSubjectRulesReview", "spec": {"namespace": %q}}`, namespace)
	reply := cluster.MustKubectl(t, request, "--kubeconfig", kubeconfig, "create", "--raw", "/apis/authorization.k8s.io/v1/selfsubjectrulesreviews", "-f", "-")
	var review struct {
		Status struct {
			ResourceRules []struct{ APIGroups, Resources, Verbs []string }
		}
	}
	must.NoError(t, json.Unmarshal([]byte(reply), &review))
	var all []string
	for _, rule := range review.Status.ResourceRules {
		for _, resource := range rule.Resources {
			if !strings.HasPrefix(resource, "selfsubject") && resource != "clustertrustbundles" {
				all = append(all, right(strings.Join(rule.APIGroups, ","), resource, strings.Join(rule.Verbs, " ")))
			}
		}
	}
	slices.Sort(all)
	return all
}

func right(group, resource, verbs string) string { return group + " " + resource + ": " + verbs }

func onKinds(group string, kinds []string, subresource, verbs string) (all []string) {
	for _, kind := range kinds {
		all = append(all, right(group, kube.Plural(kind)+subresource, verbs))
	}
	return all
}

func TestEachRoleGivesExactlyItsRights(t *testing.T) {
	const pulsync, operator = "pulsync.io", "resource.streamnative.io"
	reconcile := func(group string, kinds []string) []string {
		return append(onKinds(group, kinds, "", "get list watch patch"), onKinds(group, kinds, "/status", "patch")...)
	}
	base := reconcile(pulsync, pulsyncKinds())
	watch := onKinds(pulsync, pulsyncKinds(), "", "list watch")
	namespaces := []string{right("", "namespaces", "list watch")}
	for name, c := range map[string]struct{ extras, here, elsewhere []string }{
		"base":       {nil, base, nil},
		"operator":   {[]string{"operator"}, slices.Concat(base, reconcile(operator, kube.OperatorKinds)), nil},
		"namespaces": {[]string{"namespaces"}, slices.Concat(base, namespaces), namespaces},
		"secrets":    {[]string{"secrets"}, slices.Concat(base, []string{right("", "secrets", "get")}), nil},
		"watch":      {[]string{"watch"}, watch, nil},
		"watch-all": {
			[]string{"watch", "operator", "namespaces"},
			slices.Concat(watch, onKinds(operator, kube.OperatorKinds, "", "list watch"), namespaces), namespaces,
		},
	} {
		t.Run(name, func(t *testing.T) {
			kubeconfig := cluster.Grant(t, name, c.extras...)
			for namespace, want := range map[string][]string{name: c.here, "default": c.elsewhere} {
				if diff := cmp.Diff(slices.Sorted(slices.Values(want)), rights(t, kubeconfig, namespace)); diff != "" {
					t.Errorf("in %s (-want +got):\n%s", namespace, diff)
				}
			}
		})
	}
}

func TestTheRoleAtWork(t *testing.T) {
	cluster.InstallOperatorCRDs(t)
	kubeconfig := cluster.Grant(t, "work", "operator", "secrets")
	as := func(stdin, command string) (string, error) {
		return cluster.Kubectl(stdin, append([]string{"--kubeconfig", kubeconfig}, strings.Fields(command)...)...)
	}
	tenant := func(group, name string) string {
		return fmt.Sprintf("---\napiVersion: %s/v1alpha1\nkind: PulsarTenant\nmetadata: {name: %s}\nspec: {name: acme}\n", group, name)
	}
	cluster.MustKubectl(t, tenant("pulsync.io", "a")+tenant("resource.streamnative.io", "a")+"---\napiVersion: v1\nkind: Secret\nmetadata: {name: token}\n",
		"create", "-n", "work", "-f", "-")

	const status = `{"status":{"failedPolicies":[{"resource":"acme","policy":"adminRoles","message":"no"}],"conditions":` +
		`[{"type":"Ready","status":"False","reason":"Refused","message":"","lastTransitionTime":"2026-01-01T00:00:00Z"}]}}`
	// kubectl would get the status before it patches it, which pulsync does not need.
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	must.NoError(t, err)
	for _, group := range []string{"pulsync.io", "resource.streamnative.io"} {
		tenants := dynamic.NewForConfigOrDie(config).Resource(schema.GroupVersionResource{Group: group, Version: "v1alpha1", Resource: "pulsartenants"})
		patched, err := tenants.Namespace("work").Patch(t.Context(), "a", types.MergePatchType, []byte(status), metav1.PatchOptions{}, "status")
		must.NoError(t, err)
		if _, kept, _ := unstructured.NestedSlice(patched.Object, "status", "failedPolicies"); kept != (group == "pulsync.io") {
			t.Errorf("%s: the status became %v", group, patched.Object["status"])
		}
	}
	for _, step := range []struct{ command, want string }{
		{"get secret token -o name", "secret/token"},
		{`patch pulsartenants.pulsync.io a --type merge -p {"metadata":{"finalizers":["pulsync.io/finalizer"]}}`, "a patched"},
		{"get pulsync", "NAME PULSAR NAME READY REASON AGE pulsartenant.pulsync.io/a acme False Refused"},
	} {
		got, err := as("", step.command)
		if err != nil || !strings.Contains(strings.Join(strings.Fields(got), " "), step.want) {
			t.Errorf("%s: got %q, %v; want %q", step.command, got, err, step.want)
		}
	}
	for command, stdin := range map[string]string{
		"create -f -":                             tenant("pulsync.io", "b"),
		"delete pulsartenants.pulsync.io a":       "",
		"get secrets":                             "",
		"get namespaces":                          "",
		"get pulsartenants.pulsync.io -n default": "",
		"get secret token -n default":             "",
	} {
		if _, err := as(stdin, command); err == nil || !strings.Contains(err.Error(), "Forbidden") {
			t.Errorf("%s: got %v, want Forbidden", command, err)
		}
	}
}

func TestOneAccountServesSeveralNamespaces(t *testing.T) {
	for source, extras := range map[string][]string{"rbac/source": nil, "rbac/watch/source": {"watch"}} {
		kubeconfig := cluster.Grant(t, "pulsync", extras...)
		team := fmt.Sprint("team-", len(extras))
		cluster.MustKubectl(t, "", "create", "namespace", team)
		dir := t.TempDir()
		must.NoError(t, os.CopyFS(filepath.Join(dir, "rbac"), os.DirFS(must.RepoPath("infra/rbac"))))
		must.NoError(t, os.WriteFile(filepath.Join(dir, "kustomization.yaml"), fmt.Appendf(nil, "namespace: %s\nresources: [%s]\n", team, source), 0o600))
		cluster.MustKubectl(t, "", "apply", "-k", dir)
		if diff := cmp.Diff(rights(t, kubeconfig, "pulsync"), rights(t, kubeconfig, team)); diff != "" {
			t.Errorf("%s (-own +other):\n%s", source, diff)
		}
	}
}
