//go:build pin

package releasetest

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsync/pulsync/pkg/internal/core/state"
	"github.com/pulsync/pulsync/pkg/internal/pulsar/ledger"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/gitrepo"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/javacode"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/kube"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/process"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/proxy"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
)

var name = flag.String("release", "", "the name of the folder to write in testdata")

const cleanUp = "lifecyclePolicy: CleanUpAfterDeletion, "

// scenario makes the program store every sort of ledger record and event.
type scenario struct {
	*rig.Rig
	t   *testing.T
	dir string
	env []string
}

func TestPin(t *testing.T) {
	if *name == "" {
		t.Fatal("name the release with -release")
	}
	s := &scenario{Rig: rig.With(t, rig.Options{NoTenant: true}), t: t, dir: t.TempDir()}
	s.env = append(s.Env(), "TRACEPARENT=00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01")
	s.apply(0, "orders", orders("maxProducers: 5, ")...)
	s.conflicts()
	s.otherKinds()
	s.hosted()
	s.suspensions()
	s.packing()
	last := s.killed()

	var stored, events []string
	var previous pulsar.MessageID
	batch := 0
	for _, m := range s.Messages(s.System() + "/ledger") {
		if previous == nil || previous.LedgerID() != m.ID().LedgerID() || previous.EntryID() != m.ID().EntryID() {
			batch++
		}
		previous = m.ID()
		line, err := json.Marshal(message{Batch: batch, Key: m.Key(), Payload: m.Payload()})
		must.NoError(t, err)
		stored = append(stored, string(line))
	}
	for _, m := range s.Messages(s.System() + "/outcomes") {
		events = append(events, string(bytes.TrimSpace(m.Payload())))
	}
	for file, lines := range map[string][]string{"interface.txt": inventory(t), "ledger.jsonl": stored, "events.jsonl": events, "orders.yaml": {last}} {
		path := release(*name).path(file)
		must.NoError(t, os.MkdirAll(filepath.Dir(path), 0o750))
		must.NoError(t, os.WriteFile(path, []byte(s.anonymize(strings.TrimSpace(strings.Join(lines, "\n")))+"\n"), 0o600))
	}
}

// anonymize replaces the names of this run and of this machine.
func (s *scenario) anonymize(text string) string {
	host, err := os.Hostname()
	must.NoError(s.t, err)
	person, err := user.Current()
	must.NoError(s.t, err)
	text = regexp.MustCompile(`127\.0\.0\.1:\d+`).ReplaceAllString(text, "pulsar.example.com")
	return strings.NewReplacer(person.Username+"@"+host, "ops@laptop", s.dir+"/", "").Replace(s.Abbreviate(text))
}

func (s *scenario) write(source string, manifests ...rig.Manifest) (folder string) {
	folder = filepath.Join(s.dir, source)
	must.NoError(s.t, os.MkdirAll(folder, 0o750))
	must.NoError(s.t, os.WriteFile(filepath.Join(folder, source+".yaml"), []byte(s.Expand(rig.YAML(manifests...))), 0o600))
	return folder
}

func (s *scenario) apply(exitCode int, source string, manifests ...rig.Manifest) {
	s.t.Helper()
	run(s.t, exitCode, s.env, "apply", s.write(source, manifests...), "--source", source, "--yes")
}

func orders(paid string) []rig.Manifest {
	grant := func(name, spec string) rig.Manifest { return rig.Kind("PulsarPermission", spec).Named(name) }
	topic := rig.Topic("paid", paid+"partitions: 2").Named("paid")
	if strings.Contains(paid, "messageTTL") {
		topic = topic.Annotated("pulsync.io/exclude: spec.messageTTL")
	}
	return []rig.Manifest{
		rig.Tenant("adminRoles: [ops], allowedClusters: [standalone]"),
		rig.Namespace("deduplication: true, retentionTime: 7d, retentionSize: 1Gi, messageTTL: 1d, properties: {team: orders}, " +
			"inactiveTopicPolicies: {deleteWhileInactive: false}").Annotated("pulsync.io/exclude: spec.messageTTL").Labelled("tier: gold"),
		topic,
		rig.Topic("scratch", cleanUp).Named("scratch").Annotated(`pulsync.io/force-delete: "true"`),
		rig.Topic("frozen", "maxConsumers: 3").Named("frozen"),
		rig.Kind("PulsarSubscription", `topic: "$T/ns/paid", name: billing, properties: {owner: billing}`),
		grant("readers", `resourceType: namespace, resourceName: "$T/ns", roles: [audit], actions: [consume]`),
		grant("writers", `resourceType: topic, resourceName: "$T/ns/paid", roles: [shop], actions: [produce]`),
		grant("billing", `resourceType: subscription, resourceName: "$T/ns", subscription: billing, roles: [billing]`),
		rig.Kind("PulsarTemplate", `kinds: [PulsarNamespace], templates: [{objectTemplate: "apiVersion: pulsync.io/v1alpha1\nkind: PulsarTopic\nspec: {name: '{{ .Name }}/dead-letters'}"}]`),
	}
}

// conflicts leaves a contested policy, a failed resource and a faulty manifest.
func (s *scenario) conflicts() {
	s.apply(1, "rival", rig.Namespace("retentionTime: 14d, retentionSize: 1Gi"), rig.Kind("PulsarTopic", `name: "$T/absent/topic"`),
		rig.Topic("faulty", "partitions: many").Named("faulty"), rig.Topic("odd", "colour: red").Named("odd").Operator())
}

// otherKinds creates the kinds that orders lacks, and deletes most of them again.
func (s *scenario) otherKinds() {
	javacode.Write(s.t, s.Broker, filepath.Join(s.write("others"), "code.jar"), "base")
	workload := func(kind, spec string) rig.Manifest { return rig.Kind(kind, "tenant: $T, namespace: jobs, "+spec) }
	kept := []rig.Manifest{rig.Kind("PulsarNamespace", `name: "$T/jobs"`), rig.Kind("PulsarPackage", `packageURL: "function://$T/jobs/code@1", fileURL: code.jar`)}
	s.apply(0, "others", append(kept,
		rig.Kind("PulsarGeoReplication", fmt.Sprintf(`clusterName: "$T", clusterParamsOverride: {serviceURL: %q}`, s.Broker.AdminURL)),
		rig.Kind("PulsarNSIsolationPolicy", `name: "$T", cluster: standalone, namespaces: ["$T/reserved"], primary: [reserved], unloadScope: none, `+
			`autoFailoverPolicyParams: {min_limit: "1", usage_threshold: "80"}`),
		rig.Kind("PulsarResourceGroup", `name: "$T"`),
		workload("PulsarFunction", "name: shout, className: Shout, jar: {path: code.jar}, inputs: [$T/jobs/in]"),
		workload("PulsarSink", "name: file, className: FileSink, archive: {path: code.jar}, inputs: [$T/jobs/unused]"),
		workload("PulsarSource", "name: greeter, className: Greeter, archive: {path: code.jar}, topicName: $T/jobs/out"),
	)...)
	s.apply(0, "others", kept...)
}

// hosted makes `pulsync serve` apply a branch and custom resources, and report drift.
func (s *scenario) hosted() {
	t := s.t
	cluster, err := kube.Start()
	must.NoError(t, err)
	defer cluster.Stop()
	repo, err := gitrepo.Init(filepath.Join(s.dir, "git"))
	must.NoError(t, err)
	commit := func(manifests ...rig.Manifest) string {
		revision, err := repo.Commit("Edit", map[string]string{"platform.yaml": s.Expand(rig.YAML(manifests...))})
		must.NoError(t, err)
		return revision
	}
	namespace := func(spec string) rig.Manifest { return rig.Kind("PulsarNamespace", `name: "$T/platform", `+spec) }
	topic := func(name string) rig.Manifest { return rig.Kind("PulsarTopic", "name: $T/platform/"+name).Named(name) }
	commit(namespace("maxProducersPerTopic: 5, maxConsumersPerTopic: 5"), topic("lost"), topic("released"))

	configuration := filepath.Join(s.dir, "pulsync.yaml")
	must.NoError(t, os.WriteFile(configuration, fmt.Appendf(nil, "sources:\n- {name: platform, drift: report, git: {url: %q, webhookSecret: secret}}\n"+
		"- {name: team, kubernetes: {namespace: team, kubeconfig: %q}, scope: {tenants: [%s]}}\n", repo.URL(), cluster.Grant(t, "team"), s.Tenant), 0o600))
	p := start(t, append(s.Env(), "PULSYNC_CONFIG="+configuration, "PULSYNC_LISTEN=127.0.0.1:0", "PULSYNC_LOG_FORMAT=json", "PULSYNC_SWEEP_INTERVAL=5s"), "serve")
	defer func() { must.NoError(t, p.Stop()) }()
	awaitLog := func(pattern string) []string {
		expression := regexp.MustCompile(pattern)
		lines, err := p.Await(t.Context(), expression.MatchString)
		must.NoError(t, err)
		return expression.FindStringSubmatch(lines[len(lines)-1])
	}
	server := &process.Server{Process: p, URL: "http://" + awaitLog(`"listening".*"address":"([^"]+)"`)[1]}
	awaitLog(`"created":3`)

	revision := commit(namespace("maxProducersPerTopic: 6"), topic("lost"))
	_, err = gitrepo.Deliver(t.Context(), server.WebhookURL(), "secret", "first", gitrepo.Branch, revision)
	must.NoError(t, err)
	awaitLog(`"released":1`)
	cluster.MustKubectl(t, s.Expand(rig.YAML(rig.Kind("PulsarNamespace", `name: "$T/team"`))), "--namespace", "team", "apply", "--filename", "-")
	awaitLog(`"created":1`)
	s.ByHand(http.MethodPost, "namespaces/$T/platform/maxProducersPerTopic", "9")
	s.ByHand(http.MethodDelete, "persistent/$T/platform/lost", "")
	awaitLog(`"drifted":2`)
}

// suspensions ends one that has withheld a write, and leaves another in force.
func (s *scenario) suspensions() {
	run(s.t, 0, s.env, "suspend", "--source", "orders", "--reason", "an incident", "--for", "4h")
	s.apply(1, "orders", orders("maxProducers: 6, ")...)
	run(s.t, 0, s.env, "resume", "--source", "orders")
	run(s.t, 0, s.env, "suspend", s.Expand("$T/ns/frozen"), "--reason", "frozen for the audit")
}

// packing moves the count of runs forward, so that the next run packs the ledger.
func (s *scenario) packing() {
	s.EditClusterRecord(func(c *state.Cluster) { c.RunsSincePack = ledger.RunsBetweenPacks - 1 })
	s.apply(0, "orders", orders("maxProducers: 6, ")...)
}

// killed leaves the intents of a change, a seeded policy and a creation. It returns that run's manifests.
func (s *scenario) killed() string {
	manifests := append(orders("maxProducers: 7, messageTTL: 30d, "), rig.Topic("late", "").Named("late"))
	started := make(chan *process.Process, 1)
	s.Inject(proxy.Fault{Method: http.MethodPost, Path: "$T/ns/paid/", Times: 1, Before: func(proxy.Request) { _ = (<-started).Kill() }})
	p := start(s.t, s.env, "apply", s.write("orders", manifests...), "--source", "orders", "--yes")
	started <- p
	_, _ = p.Wait(s.t.Context())
	return rig.YAML(manifests...)
}
