package load

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/pulsync/pulsync/pkg/internal/base/diag"
	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/core/plan"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/source"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed"
)

func snapshotOf(files map[string]string) *source.Snapshot {
	files = maps.Clone(files)
	snapshot := &source.Snapshot{Open: func(name string, _ int64) ([]byte, error) {
		if text, found := files[name]; found {
			return []byte(text), nil
		}
		return nil, fmt.Errorf("there is no %s", name)
	}}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if source.IsManifest(name) {
			snapshot.Documents = append(snapshot.Documents, source.Document{Path: name, Data: []byte(files[name])})
		}
	}
	return snapshot
}

// history edits a source at random. It uses few names, so that manifests often declare the same resource.
type history struct {
	*rand.Rand
	files map[string]string
}

func (h history) oneOf(texts ...string) string { return texts[h.IntN(len(texts))] }

func (h history) manifest(kind, spec string) string {
	metadata := h.oneOf("", "", ", labels: {tier: gold}", ", labels: {tier: tin, team: a}", ", annotations: {pulsync.io/mode: authoritative}",
		", annotations: {pulsync.io/exclude: spec.messageTTL}", ", annotations: {pulsync.io/adopt: perhaps}")
	common := h.oneOf("", "", "", "", ", connectionRef: {name: c1}", ", connectionRef: {name: main}", ", lifecyclePolicy: KeepAfterDeletion", ", typo: 1")
	return fmt.Sprintf("---\napiVersion: %s\nkind: %s\nmetadata: {name: %s%s}\nspec: {%s%s}\n", h.oneOf(native, native, operator), kind, h.oneOf("c1", "c2"), metadata, spec, common)
}

func (h history) document(isTemplate bool) string {
	namespace, ttl := h.oneOf("a/x", "a/x", "b/y", config.DefaultSystemNamespace), h.oneOf("1h", "1h", "2h", "soon")
	if isTemplate {
		ttl = "{{ .Values.ttl }} "
	}
	topic := "persistent://" + namespace + h.oneOf("/t1", "/t2")
	switch h.IntN(16) {
	case 0:
		return h.manifest("PulsarTenant", "name: "+h.oneOf("a", "b")+", allowedClusters: ["+h.oneOf("east", "east, west")+"]")
	case 1, 2, 3:
		return h.manifest("PulsarNamespace", "name: "+namespace+", "+h.oneOf("messageTTL: "+ttl, "retentionSize: 1Mi, retentionTime: 1h",
			"backlogQuotaLimitSize: 1Gi, backlogQuotaRetentionPolicy: producer_exception", "replicationClusters: [west]", "geoReplicationRefs: [{name: c1}]"))
	case 4:
		return h.manifest("PulsarPermission", "resourceType: namespace, resourceName: "+namespace+", roles: [r2, r1], actions: ["+h.oneOf("produce", "produce, consume")+"]")
	case 5:
		return "---\napiVersion: " + native + "\nkind: PulsarConnection\nmetadata: {name: c1}\nspec: {clusterName: " + h.oneOf("east", "west") +
			", adminServiceURL: 'http://c1.example.com', authentication: {token: {secretRef: {name: s, key: k}}}}\n"
	case 6:
		return "---\napiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData: {k: " + h.oneOf("one", "two") + "}\n"
	case 7:
		return h.manifest("PulsarGeoReplication", "destinationConnectionRef: {name: c1}")
	case 8:
		return h.manifest("PulsarPackage", "packageURL: 'function://a/x/p@1', fileURL: code.jar, syncPolicy: Always")
	case 9:
		return doc(native, "PulsarTemplate", `kinds: [PulsarNamespace], labelSelector: {matchLabels: {tier: gold}}, templates: [{objectTemplate: "{apiVersion: `+
			native+`, kind: PulsarTopic, spec: {name: 'persistent://{{ .Name }}/t1', messageTTL: '{{ .Values.ttl }}'}}"}]`)
	case 10:
		return h.oneOf("---\n[broken\n", "---\nplain: data\n", "---\n{{ helm }}: [\n", doc("v1", "ConfigMap", ""), doc("other.io/v1", "PulsarTopic", ""), doc(native, "PulsarTopik", ""))
	}
	return h.manifest("PulsarTopic", "name: '"+topic+"', "+h.oneOf("messageTTL: "+ttl, "maxProducers: 3", "partitions: 2"))
}

func (h history) edit() {
	names := []string{"a.yaml", "b.yaml", "c.yaml", "d/a.yaml", "e.json", "f.yaml.tmpl"}
	name, other := h.oneOf(names...), h.oneOf(names...)
	switch h.IntN(8) {
	case 0:
		delete(h.files, name)
	case 1:
		h.files[name], h.files[other] = h.files[other], h.files[name]
	case 2:
		h.files["values.yaml"], h.files["code.jar"] = "ttl: "+h.oneOf("1h", "3h"), h.oneOf("first", "second")
	default:
		var text strings.Builder
		for range 1 + h.IntN(4) {
			text.WriteString(h.document(strings.HasSuffix(name, ".tmpl")))
		}
		h.files[name] = text.String()
	}
}

func (h history) options() Options {
	options := Options{
		Config: &config.Config{Connections: []config.Connection{{Name: "main", ClusterName: h.oneOf("east", "north")}}},
		Source: config.Source{Connection: h.oneOf("main", "main", "main", ""), ValuesFiles: []string{"values.yaml"}, DefinesConnections: h.IntN(2) == 0},
		Local:  h.IntN(2) == 0, Offline: h.IntN(4) == 0, Proposed: h.IntN(5) == 0,
	}
	if h.IntN(4) == 0 {
		options.Source.Scope.Tenants = []string{"a"}
	}
	if h.IntN(4) == 0 {
		options.Check = func(d *resource.Declared) (problems diag.List) {
			if d.Labels["tier"] == "tin" {
				problems.Add(diag.Error, d.At, "is made of tin", "")
			}
			return problems
		}
	}
	return options
}

// compareByResult compares the functions in a result by what they return.
var compareByResult = cmp.Options{
	cmpopts.IgnoreFields(resource.Declared{}, "DigestMemo"),
	cmp.Transformer("spec", func(spec func() json.RawMessage) string { return string(spec()) }),
	cmp.Transformer("content", func(read func() ([]byte, error)) string {
		content, err := read()
		return fmt.Sprint(string(content), err)
	}),
}

func digests(result *Result) (all []string) {
	for _, d := range result.Resources {
		all = append(all, plan.Digest(d))
	}
	return all
}

func TestTheCacheChangesNoResult(t *testing.T) {
	accepted, refused := 0, 0
	histories, steps := 2, 20
	if testbed.Soak() {
		histories, steps = 20, 30
	}
	for seed := range uint64(histories) {
		h := history{rand.New(rand.NewPCG(seed, 0)), map[string]string{"values.yaml": "ttl: 1h", "code.jar": "first"}}
		var cache Cache
		for step := range steps {
			h.edit()
			snapshot := snapshotOf(h.files)
			var loads sync.WaitGroup
			for _, options := range []Options{h.options(), h.options()} {
				want := Load(snapshot, options)
				for _, d := range want.Resources {
					d.DigestMemo = nil
					if d.Refused == "" {
						accepted++
					} else {
						refused++
					}
				}
				options.Cache = &cache
				loads.Go(func() {
					got := Load(snapshot, options)
					if !slices.Equal(digests(want), digests(got)) {
						t.Errorf("seed %d, step %d: the digests differ", seed, step)
					}
					if diff := cmp.Diff(want, got, compareByResult); diff != "" {
						t.Errorf("seed %d, step %d (-without +with the cache):\n%s", seed, step, diff)
					}
				})
			}
			if loads.Wait(); t.Failed() {
				return
			}
		}
	}
	if enough := histories * steps * 5 / 6; accepted < enough || refused < enough {
		t.Errorf("the histories gave only %d accepted and %d refused resources", accepted, refused)
	}
}

func TestTheCacheHoldsTheLastAcceptedSnapshot(t *testing.T) {
	tenant := func(name string) string { return doc(native, "PulsarTenant", "name: "+name) }
	options := Options{Config: &config.Config{}, Cache: new(Cache)}
	Load(snapshotOf(map[string]string{"same.yaml": tenant("a"), "edited.yaml": tenant("b"), "gone.yaml": tenant("c")}), options)
	before := *options.Cache.last.Load()

	proposed := options
	proposed.Proposed = true
	Load(snapshotOf(map[string]string{"same.yaml": tenant("z")}), proposed)
	Load(snapshotOf(map[string]string{"same.yaml": tenant("a"), "edited.yaml": tenant("d")}), options)

	after := *options.Cache.last.Load()
	if len(after) != 2 || after["same.yaml"] != before["same.yaml"] || after["edited.yaml"] == before["edited.yaml"] {
		t.Errorf("the cache went from %v to %v", before, after)
	}
}
