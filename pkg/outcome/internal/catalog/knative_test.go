package catalog

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/cloudevents/sdk-go/v2/event"
	"github.com/google/go-cmp/cmp"
	"github.com/invopop/jsonschema"

	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
	"github.com/pulsync/pulsync/pkg/internal/trigger"
)

// knativeSample is a made-up, shortened event of one of Knative's sources.
type knativeSample struct {
	source, subject, data string
	// read is a value of the type into which pulsync decodes the event.
	read any
	// hint is the source and the trigger of the hint that the event becomes.
	hint string
}

var (
	pushSample = knativeSample{
		source: "https://git.example.com/acme/pulsar-config", read: trigger.GitPush{}, hint: "platform push",
		data: `{"ref":"refs/heads/main","before":"41b7d09e5c3a86f2d10e94b7a5c2f8360d1e7a94","after":"9c1f4e7a2b8d60355e1a7c4f0b92d6e83a5f1c07"}`,
	}
	referenceSample = knativeSample{
		source: "https://kubernetes.example.com", subject: "/apis/pulsync.io/v1alpha1/namespaces/orders/pulsarnamespaces/orders",
		read: trigger.KubernetesReference{}, hint: "team-orders cr",
		data: `{"apiVersion":"pulsync.io/v1alpha1","kind":"PulsarNamespace","namespace":"orders","name":"orders"}`,
	}
	resourceSample = knativeSample{
		source: referenceSample.source, subject: referenceSample.subject, read: trigger.KubernetesObject{}, hint: "team-orders cr",
		data: `{"apiVersion":"pulsync.io/v1alpha1","kind":"PulsarNamespace",
			"metadata":{"namespace":"orders","name":"orders","uid":"0d6c3f52-8a14-4b7e-9f20-5e1b7c9a4d38","generation":1},
			"spec":{"name":"acme/orders","messageTTL":"1h"}}`,
	}

	knativeSamples = map[string]knativeSample{
		trigger.TypePing:             {source: "/apis/v1/namespaces/pulsync/pingsources/pulsync"},
		trigger.TypeGitHubPush:       pushSample,
		trigger.TypeGitLabPush:       pushSample,
		trigger.TypeReferenceAdded:   referenceSample,
		trigger.TypeReferenceUpdated: referenceSample,
		trigger.TypeReferenceDeleted: referenceSample,
		trigger.TypeResourceAdded:    resourceSample,
		trigger.TypeResourceUpdated:  resourceSample,
		trigger.TypeResourceDeleted:  resourceSample,
	}
)

func TestKnativeEvents(t *testing.T) {
	t.Chdir(must.RepoPath("."))
	reflector := newReflector(t)
	translator := trigger.NewTranslator([]config.Source{
		{Name: "platform", Git: &config.Git{Branch: "main"}},
		{Name: "team-orders", Kubernetes: &config.Kubernetes{Namespace: "orders"}},
	})
	for name, sample := range knativeSamples {
		t.Run(name, func(t *testing.T) {
			ce := event.New()
			ce.SetID(sampleID(name))
			ce.SetTime(sampleTime)
			ce.SetType(name)
			ce.SetSource(sample.source)
			ce.SetSubject(sample.subject)
			var schema *jsonschema.Schema
			if sample.data == "" {
				schema = cloudEventSchema(name, &jsonschema.Schema{Description: "It is not read."})
				schema.Properties.Delete("datacontenttype")
				schema.Required = slices.DeleteFunc(schema.Required, func(field string) bool { return field == "data" })
			} else {
				must.NoError(t, ce.SetData(event.ApplicationJSON, json.RawMessage(sample.data)))
				schema = cloudEventSchema(name, reflector.Reflect(sample.read))
			}
			checkFile(t, sampleFile(name), ce)
			checkFile(t, schemaFile(name), schema)

			var stored event.Event
			must.NoError(t, json.Unmarshal(validSample(t, name), &stored))
			batch, err := translator.Translate(stored)
			must.NoError(t, err)
			var got string
			for _, h := range batch.Hints {
				got += h.Source + " " + h.Trigger
			}
			if diff := cmp.Diff(sample.hint, got); diff != "" {
				t.Errorf("hints (-want +got):\n%s", diff)
			}
		})
	}
}
