package computetest

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
)

func TestBadInputIsRefusedBeforeAnyRequest(t *testing.T) {
	f := newFixture(t)
	for want, manifest := range map[string]rig.Manifest{
		"spec.jar: needs either url or path":       function("jar: {revision: a}"),
		"spec.jar.path":                            function("jar: {path: missing.jar}"),
		"spec.jar.url: is not a location":          function("jar: {url: code.jar}"),
		"spec.py: has no effect beside jar":        function(localJar + "py: {path: code.jar}"),
		"spec.inputs[0]":                           function("inputs: [ns/in]"),
		"spec.topicsPattern":                       function(`topicsPattern: "persistent://.*/.*/x"`),
		"spec.userConfig: expected a mapping":      function("userConfig: [a]"),
		"spec.parallelism: cannot be 0":            function("parallelism: 0"),
		"spec.resources.cpu":                       function("resources: {cpu: 500m}"),
		"spec.windowConfig: needs either":          function("windowConfig: {maxLagMs: 5}"),
		"spec.name":                                function("name: a/b"),
		"spec.deadLetterTopic: has no effect":      sink("deadLetterTopic: $T/ns/dead"),
		"true cannot go with retainOrdering true":  sink("retainOrdering: true, retainKeyOrdering: true"),
		"spec.fileURL: s3:// cannot be read":       codePackage(`fileURL: "s3://bucket/code.jar"`),
		"spec.syncPolicy: Always needs a file":     codePackage("syncPolicy: Always"),
		`"function://a/b" is not a package's name`: rig.Kind("PulsarPackage", `packageURL: "function://a/b"`),
	} {
		if run := f.source.Declare(manifest).TryApply().Fails("main.yaml:5", want); len(run.Managed) > 0 {
			t.Errorf("%s: sent %v", want, run.Managed.Strings())
		}
	}
}

func TestTopicsListsAllThatAFunctionTouches(t *testing.T) {
	f := newFixture(t)
	run := f.source.Declare(function(`jar: {url: "function://x/y/code"}, inputs: [bare], topicsPattern: "a/b/c.*", customSerdeInputs: {a/b/serde: S},
		logTopic: a/b/log, maxMessageRetries: 1, deadLetterTopic: "non-persistent://a/b/dead", windowConfig: {windowLengthCount: 1, lateDataTopic: a/b/late}`)).Plan()
	d := run.Outcome.Runs[0].Plan.Resource(resource.ID{Kind: resource.Function, Name: f.Expand("$T/ns/f")}).Declared
	want := []string{
		"function://x/y/code@latest", "non-persistent://a/b/dead", "persistent://a/b/c.*", "persistent://a/b/late", "persistent://a/b/log",
		"persistent://a/b/serde", "persistent://public/default/bare", f.Expand("persistent://$T/ns/out"),
	}
	if diff := cmp.Diff(want, policy.WorkloadTopics(d)); diff != "" {
		t.Error(diff)
	}
}

func TestWhatIsListedExportsWithoutDefaultsOrSecrets(t *testing.T) {
	f := newFixture(t)
	f.source.Declare(
		codePackage("fileURL: code.jar, properties: {team: red}"),
		function(localJar+"resources: {ram: 512Mi}, userConfig: {password: x}, secrets: {db: {path: p, key: k}}"),
		sink(localNar+"autoAck: false"), source(localNar+"batchBuilder: KEY_BASED"),
	).Apply()

	var specs []string
	var manifests []rig.Manifest
	for _, name := range []resource.Kind{resource.Package, resource.Function, resource.Sink, resource.Source} {
		kind := policy.KindOf(name)
		ids, err := kind.List(t.Context(), f.Admin(), resource.ID{Kind: resource.Namespace, Name: f.Expand("$T/ns")})
		must.NoError(f.T, err)
		for _, id := range ids {
			spec, live := kind.NewSpec(id), kind.Observe(t.Context(), policy.Target{Client: f.Admin(), ID: id}, kind.Policies)
			for _, p := range kind.Policies {
				p.Export(spec, live.Values)
			}
			text, err := json.Marshal(spec.Interface())
			must.NoError(f.T, err)
			specs = append(specs, strings.ReplaceAll(f.Abbreviate(string(text)), `"`, ""))
			manifests = append(manifests, rig.Kind(kind.Manifest, string(text[1:len(text)-1])))
		}
	}
	want := []string{
		"{packageURL:function://$T/ns/code@1,properties:{team:red}}",
		"{tenant:$T,namespace:ns,name:f,className:Shout,resources:{ram:512Mi},secrets:{db:{path:p,key:k}},inputs:[persistent://$T/ns/in],output:persistent://$T/ns/out}",
		"{tenant:$T,namespace:ns,name:k,className:FileSink,inputs:[persistent://$T/ns/out],autoAck:false}",
		"{tenant:$T,namespace:ns,name:s,className:Greeter,topicName:persistent://$T/ns/in,producerConfig:{batchBuilder:KEY_BASED}}",
	}
	if diff := cmp.Diff(want, specs); diff != "" {
		t.Error(diff)
	}
	f.Source("export").Declare(manifests...).Apply().Wrote()
}
