package computetest

import (
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/core/inventory"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/export"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/proxy"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
)

// planted has a credential that is recognized by its key, one that is recognized by its form, and a harmless entry.
const planted = `{db.password: MARKER-key, dsn: "postgres://app:MARKER-form@db.invalid/shop", owner: shop}`

// everyFreeFormField plants credentials wherever a manifest takes keys or text of its author's choice.
func everyFreeFormField() []rig.Manifest {
	const (
		offload  = "offloadPolicies: {managedLedgerOffloadDriver: filesystem, managedLedgerExtraConfigurations: " + planted + "}, "
		crypto   = "cryptoConfig: {cryptoKeyReaderClassName: Keys, cryptoKeyReaderConfig: {pem: MARKER}}"
		consumer = "{schemaProperties: " + planted + ", consumerProperties: " + planted + ", " + crypto + "}"
		common   = "runtimeFlags: -Ddb.password=MARKER, customRuntimeOptions: {env: MARKER}, "
	)
	return []rig.Manifest{
		rig.Kind("PulsarNamespace", offload+"name: $T/offloaded"),
		rig.Namespace("properties: " + planted).Annotated("example.com/token: MARKER"),
		rig.Topic("t", "partitions: 1, properties: "+planted+", schemaInfo: {type: STRING, properties: "+planted+"}"),
		rig.Kind("PulsarSubscription", "topic: $T/ns/t, name: s, properties: "+planted),
		codePackage(`fileURL: code.jar, description: "see https://u:MARKER@wiki.invalid", properties: ` + planted),
		rig.Topic("offloaded", offload),
		function(localJar + common + "userConfig: {a: MARKER}, inputSpecs: {$T/ns/in: " + consumer + "}, producerConfig: {" + crypto + "}, " +
			`customSchemaOutputs: {$T/ns/out: '{"schemaProperties": {"token": "MARKER"}}'}`),
		sink(localNar + common + "configs: {a: MARKER}, transformFunctionConfig: MARKER, inputSpecs: {$T/ns/out: " + consumer + "}"),
		source(localNar + common + "configs: {a: MARKER}, batchSourceConfig: {discoveryTriggererClassName: T, discoveryTriggererConfig: {a: MARKER}}"),
		rig.Kind("PulsarGeoReplication", "clusterName: $T-west, clusterParamsOverride: {serviceURL: 'http://west.invalid', brokerServiceURL: 'pulsar://west.invalid', "+
			"authentication: {authPlugin: a.B, authParameters: MARKER}, brokerClientSslFactoryPluginParams: MARKER}"),
	}
}

func TestEveryOutputHidesTheSameSecrets(t *testing.T) {
	f := newFixture(t)
	w, manifests := f.NewLeakCheck(), everyFreeFormField()
	f.source.Job.Source.Rules = []config.Rule{{Name: "quotes", Severity: "warn", Expression: `timestamp(resource.spec.properties["db.password"]) != timestamp(0)`}}

	rendered, err := f.App.Render(t.Context(), f.source.Declare(manifests...).Job)
	must.NoError(f.T, err)
	for _, manifest := range rendered.Manifests {
		text, err := yaml.Marshal(manifest.Root)
		must.NoError(f.T, err)
		w.Record("render", string(text))
	}
	w.RecordRun(f.source.Plan()).Succeeds().Says("properties[db.password]: unset → [redacted]", "postgres://[redacted]@db.invalid/shop", "properties[owner]: unset → shop")

	// The rest would need an offloader and real classes. The plan has shown them, and other tests deploy workloads with secrets.
	f.source.Declare(manifests[:5]...)
	w.RecordRun(f.source.Apply())
	f.ByHand("PUT", "namespaces/$T/ns/properties", `{"db.password": "MARKER-drift", "apiKey": "MARKER-unmanaged"}`)
	removeFault := f.Inject(proxy.Fault{Method: "PUT", Path: "$T/ns/properties", Status: 400, Body: `{"reason":"cannot replace MARKER-drift with MARKER-key"}`})
	w.RecordRun(f.source.TryApply()).Fails("cannot replace [redacted] with [redacted]")
	removeFault()
	f.source.Job.Request.Unmanaged = true
	w.RecordRun(f.source.Plan()).Says("properties[apiKey]: [redacted]")
	w.RecordRun(f.source.Sweep())

	exported, err := export.Read(t.Context(), f.Admin(), inventory.Scope{Roots: []resource.ID{{Kind: resource.Tenant, Name: f.Tenant}}})
	must.NoError(f.T, err)
	w.Record("export", exported.Text()+strings.Join(exported.Warnings, "\n"))
	f.Source("export").File("export.yaml", exported.Text()).Plan().Succeeds().Says("No changes.")

	w.WantNoSecrets(map[string]string{
		"render": "owner: shop", "export": "properties[db.password] is left out", "report": `rule "quotes"`,
		"log": "run finished", "comment": "db.password", "ledger": "db.password", "outcomes": "db.password",
	}, marker)
}
