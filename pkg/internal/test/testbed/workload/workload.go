// Package workload generates the manifests that the benchmark and the tests of request counts apply.
package workload

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/pulsync/pulsync/pkg/manifest"
)

// The values that every namespace and topic of a workload declares.
const (
	RetentionMinutes = 7 * 24 * 60
	RetentionMiB     = 10 << 10
	NamespaceTTL     = 24 * 3600
	QuotaBytes       = 1 << 30
	QuotaAction      = "producer_request_hold"
	Role             = "app"

	Partitions   = 2
	TopicTTL     = 3600
	MaxProducers = 10
)

// Workload is one tenant, with namespaces that each have three policies, one grant and the same number of topics.
type Workload struct {
	Tenant             string
	Namespaces, Topics int
	// TTLs overrides TopicTTL, in seconds, for the topics that it lists as tenant/namespace/topic.
	TTLs map[string]int
}

// W returns the workload that docs/performance.md calls W(n): n namespaces of ten topics.
func W(tenant string, n int) Workload {
	return Workload{Tenant: tenant, Namespaces: n, Topics: 10, TTLs: map[string]int{}}
}

// Namespace returns the full name of namespace i, counted from 0.
func (w Workload) Namespace(i int) string { return fmt.Sprintf("%s/ns%d", w.Tenant, i) }

// Topic returns the name of a topic, as tenant/namespace/topic.
func (w Workload) Topic(namespace, i int) string {
	return fmt.Sprintf("%s/t%d", w.Namespace(namespace), i)
}

// TTL returns a topic's message TTL in seconds.
func (w Workload) TTL(topic string) int {
	return cmp.Or(w.TTLs[topic], TopicTTL)
}

// Files are the manifests by file name: one for the tenant, and one for each namespace.
func (w Workload) Files() map[string]string {
	files := map[string]string{"tenant.yaml": document("PulsarTenant", "tenant", "name: "+w.Tenant)}
	for i := range w.Namespaces {
		name, text := w.File(i)
		files[name] = text
	}
	return files
}

// File returns the manifests of one namespace and all that is in it.
func (w Workload) File(namespace int) (name, text string) {
	name = fmt.Sprintf("ns%d", namespace)
	documents := []string{
		document("PulsarNamespace", name, "name: "+w.Namespace(namespace),
			fmt.Sprintf("retentionTime: %dm", RetentionMinutes), fmt.Sprintf("retentionSize: %dMi", RetentionMiB),
			fmt.Sprintf("messageTTL: %ds", NamespaceTTL),
			fmt.Sprintf("backlogQuotaLimitSize: %dMi", QuotaBytes>>20), "backlogQuotaRetentionPolicy: "+QuotaAction),
		document("PulsarPermission", name, "resourceType: namespace", "resourceName: "+w.Namespace(namespace),
			"roles: ["+Role+"]", "actions: [produce, consume]"),
	}
	for i := range w.Topics {
		ttl := w.TTL(w.Topic(namespace, i))
		documents = append(documents, document("PulsarTopic", fmt.Sprintf("%s-t%d", name, i), "name: persistent://"+w.Topic(namespace, i),
			fmt.Sprintf("partitions: %d", Partitions), fmt.Sprintf("messageTTL: %ds", ttl), fmt.Sprintf("maxProducers: %d", MaxProducers)))
	}
	return name + ".yaml", strings.Join(documents, "---\n")
}

// Write stores the manifests in a folder that exists.
func (w Workload) Write(dir string) error {
	for name, text := range w.Files() {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			return err
		}
	}
	return nil
}

func document(kind, name string, spec ...string) string {
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata:\n  name: %s\nspec:\n  %s\n", manifest.APIVersion, kind, name, strings.Join(spec, "\n  "))
}
