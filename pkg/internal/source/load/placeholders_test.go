package load

import (
	"strings"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/base/diag"
	"github.com/pulsync/pulsync/pkg/internal/source"
)

const sinkSpec = "tenant: a, namespace: b, name: c, sinkType: jdbc, "

func validate(kind, spec string) *Result {
	return loadFiles(Options{}, source.Document{Path: "a.yaml", Data: []byte(doc(native, kind, spec))})
}

func TestPlaceholdersInNamesAreRefused(t *testing.T) {
	for _, c := range []struct{ kind, spec, field string }{
		{"PulsarTopic", "name: 'a/b/c-@'", "spec.name"},
		{"PulsarNamespace", "name: 'a/@'", "spec.name"},
		{"PulsarTopic", "name: a/b/c, global: {replicationClusters: ['@']}", "spec.global.replicationClusters[0]"},
		{"PulsarTopic", "name: a/b/c, subscriptionDispatchRates: {'@': {dispatchThrottlingRateInMsg: 1}}", "spec.subscriptionDispatchRates."},
		{"PulsarNamespace", "name: a/b, resourceGroup: '@'", "spec.resourceGroup"},
		{"PulsarTenant", "name: a, adminRoles: [ops, '@']", "spec.adminRoles[1]"},
		{"PulsarPermission", "resourceType: namespace, resourceName: a/b, roles: ['@'], actions: [consume]", "spec.roles[0]"},
		{"PulsarPermission", "resourceType: subscription, resourceName: a/b, subscription: '@', roles: [r]", "spec.subscription"},
		{"PulsarSubscription", "topic: a/b/c, name: '@'", "spec.name"},
		{"PulsarPackage", "packageURL: 'function://a/b/c@1-@'", "spec.packageURL"},
		{"PulsarSink", sinkSpec + "inputs: ['a/b/@']", "spec.inputs[0]"},
		{"PulsarSink", sinkSpec + "inputSpecs: {'a/b/@': {}}", "spec.inputSpecs."},
		{"PulsarSink", sinkSpec + "inputs: [a/b/c], sourceSubscriptionName: '@'", "spec.sourceSubscriptionName"},
	} {
		for _, placeholder := range []string{"${ENV}", "${env:=dev}", "$(ENV)", "$ENV", "{{ .Values.env }}", "{{env}}", "<ENV>", "<no value>"} {
			spec := strings.Replace(c.spec, "@'", placeholder+"'", 1)
			result := validate(c.kind, spec)
			errors := result.Problems.Of(diag.Error)
			if len(errors) != 1 || !strings.HasPrefix(errors[0].Field, c.field) || !strings.Contains(errors[0].Message, "unfilled placeholder") {
				t.Errorf("%s: got %q", spec, errors.Strings())
			}
			if !result.Unusable && result.Resources[0].Refused == "" {
				t.Errorf("%s would be written", spec)
			}
		}
	}
}

func TestHiddenValuesAreRefused(t *testing.T) {
	const offload = "name: a/b, offloadPolicies: {managedLedgerOffloadDriver: aws-s3, s3ManagedLedgerOffloadCredentialSecret: "
	for spec, kind := range map[string]string{
		offload + "(hidden)}":                                                             "PulsarNamespace",
		"name: a/b, properties: {db.password: '[redacted]'}":                              "PulsarNamespace",
		sinkSpec + "inputs: [a/b/c], configs: {a: [{b: (hidden)}]}":                       "PulsarSink",
		sinkSpec + "inputs: [a/b/c], configs: {password: [redacted]}":                     "PulsarSink",
		sinkSpec + "inputs: [a/b/c], configs: {header: 'Bearer [redacted]'}":              "PulsarSink",
		sinkSpec + "inputs: [a/b/c], runtimeFlags: '-Da=1 -Dpassword=[redacted]'":         "PulsarSink",
		"packageURL: 'function://a/b/c@1', fileURL: 'https://a.invalid/c?[redacted]'":     "PulsarPackage",
		"adminServiceURL: 'http://a.invalid', authentication: {token: {value: (hidden)}}": "PulsarConnection",
	} {
		if got := strings.Join(validate(kind, spec).Problems.Of(diag.Error).Strings(), "\n"); !strings.Contains(got, "in place of a secret") {
			t.Errorf("%s: got %q", spec, got)
		}
	}
}

func TestFreeTextAndOddNamesAreAccepted(t *testing.T) {
	for spec, kind := range map[string]string{
		sinkSpec + "topicsPattern: 'persistent://a/b/(c|d)$', className: 'a.B$INNER', configs: {name: '${topic}', path: '{{ ts }}'}": "PulsarSink",
		"name: 'a/b/price$', properties: {name: '${X}', '$(key)': 'the (hidden) costs'}":                                             "PulsarTopic",
		"name: a, adminRoles: ['HOST$@EXAMPLE.COM', 'system:serviceaccount:a:b']":                                                    "PulsarTenant",
		"name: a/b, offloadPolicies: {managedLedgerOffloadDriver: aws-s3, s3ManagedLedgerOffloadCredentialSecret: '[redacted]'}":     "PulsarNamespace",
	} {
		if errors := validate(kind, spec).Problems.Of(diag.Error); len(errors) > 0 {
			t.Errorf("%s: %q", spec, errors.Strings())
		}
	}
}

func TestUnrenderedTemplatesAreNamed(t *testing.T) {
	const head = "apiVersion: " + operator + "\nkind: PulsarSink\nspec:\n  tenant: a\n  namespace: b\n"
	for text, line := range map[string]int{
		"{{- range .Values.sinks }}\n" + head + "{{- end }}\n":      1,
		head + "  name: {{ .Values.name }}\n":                       6,
		head + "  name: {{ .Values.name }}-sink\n":                  6,
		head + "  name: c\n  configs: {{ toJson .Values.configs }}": 7,
	} {
		named := false
		for _, problem := range loadText(text).Problems.Of(diag.Error) {
			named = named || problem.Line == line && strings.Contains(problem.Message, "unrendered Helm template")
		}
		if !named {
			t.Errorf("%s: got %q", text, loadText(text).Problems.Strings())
		}
	}
}

func TestAConnectionsFaultNamesTheFieldThatIsUsed(t *testing.T) {
	for spec, field := range map[string]string{
		"adminServiceSecureURL: 'https://a.invalid', brokerServiceSecureURL: 'pulsar+ssl//a.invalid'": "spec.brokerServiceSecureURL",
		"adminServiceURL: 'http://a.invalid', brokerServiceURL: a.invalid":                            "spec.brokerServiceURL",
		"adminServiceURL: 'http://a.invalid', adminServiceSecureURL: a.invalid":                       "spec.adminServiceSecureURL",
	} {
		if errors := loadText(doc(operator, "PulsarConnection", spec) + "metadata: {name: c}").Problems.Of(diag.Error); len(errors) != 1 || errors[0].Field != field {
			t.Errorf("%s: got %q", spec, errors.Strings())
		}
	}
}

func TestNeighbouringKindsAreSkippedAndMisspellingsAreNot(t *testing.T) {
	for object, want := range map[string]diag.Severity{
		"pulsar.streamnative.io/v1alpha1 PulsarBroker":   diag.Note,
		"pulsar.streamnative.io/v1alpha1 PulsarProxy":    diag.Note,
		"cloud.streamnative.io/v1alpha1 PulsarInstance":  diag.Note,
		"k8s.streamnative.io/v1alpha1 PulsarCoordinator": diag.Note,
		"kaap.oss.datastax.com/v1beta1 PulsarCluster":    diag.Note,
		"pulsar.apache.org/v1 PulsarTopic":               diag.Warning,
		"example.com/v1 PulsarTopik":                     diag.Warning,
		"resources.streamnative.io/v1alpha1 PulsarTopic": diag.Error,
		"resource.streamnative.com/v1alpha1 PulsarTopik": diag.Error,
		"pulsinc.io/v1alpha1 Topic":                      diag.Error,
		"pulsync.io/v1alpha1 PulsarBroker":               diag.Error,
	} {
		apiVersion, kind, _ := strings.Cut(object, " ")
		if got := loadText(doc(apiVersion, kind, "")).Problems; len(got) != 1 || got[0].Severity != want {
			t.Errorf("%s: got %+v, want one %s", object, got, want)
		}
	}
}
