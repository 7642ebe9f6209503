package main

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	validator "github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"github.com/pulsync/pulsync/pkg/internal/base/decode"
	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/source/folder"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
)

// validate checks YAML against the published schema, or against a part of it.
func validate(t *testing.T, fragment string) func(*yaml.Node) error {
	t.Chdir(must.RepoPath("."))
	schema, err := validator.NewCompiler().Compile(schemaFile + fragment)
	must.NoError(t, err)
	return func(node *yaml.Node) error {
		var document any
		must.NoError(t, node.Decode(&document))
		text, err := json.Marshal(document)
		must.NoError(t, err)
		instance, err := validator.UnmarshalJSON(bytes.NewReader(text))
		must.NoError(t, err)
		return schema.Validate(instance)
	}
}

func parse(t *testing.T, text string) *yaml.Node {
	var node yaml.Node
	must.NoError(t, yaml.Unmarshal([]byte(text), &node))
	return &node
}

func TestExamplesMatchTheSchema(t *testing.T) {
	check := validate(t, "")
	examples, err := folder.Paths{"examples"}.Fetch(t.Context())
	must.NoError(t, err)
	checked := 0
	for _, file := range examples.Documents {
		if strings.HasSuffix(file.Path, ".tmpl") {
			continue
		}
		roots, _ := decode.Documents(file.Path, file.Data)
		for _, root := range roots {
			if strings.HasPrefix(decode.ChildText(decode.Resolve(root), "kind"), "Pulsar") {
				checked++
				if err := check(root); err != nil {
					t.Errorf("%s: %v", file.Path, err)
				}
			}
		}
	}
	if checked == 0 {
		t.Fatal("no example was found")
	}
}

func TestSamplesMatchTheSchema(t *testing.T) {
	for _, kind := range policy.Kinds() {
		t.Run(kind.Manifest, func(t *testing.T) {
			check := validate(t, "#/$defs/"+kind.Spec.Name())
			for _, p := range kind.Policies {
				if p.Fields() == nil {
					continue
				}
				// A sample lacks the fields that name a resource, which is the only error allowed.
				err := check(parse(t, p.Snippet(p.Form.Samples.Set)))
				if err != nil && (strings.Count(err.Error(), "\n") > 1 || !strings.Contains(err.Error(), "at '': missing propert")) {
					t.Errorf("%s: %v", p.Name, err)
				}
			}
		})
	}
}

func TestTheSchemaFindsFaults(t *testing.T) {
	check := validate(t, "")
	for rest, fault := range map[string]string{
		"kind: PulsarTopic, spec: {name: a/b/c, retentionTime: -1, retentionSize: 1Gi}":                        "",
		"kind: PulsarTopic, spec: {name: a/b/c, retentionTme: 1h}":                                             "retentionTme",
		"kind: PulsarTopic, spec: {name: a/b/c, partitions: -1}":                                               "minimum",
		"kind: PulsarTopic, spec: {partitions: 1}":                                                             "missing property 'name'",
		"kind: PulsarTopik, spec: {name: a/b/c}":                                                               "/kind",
		"kind: PulsarNamespace, spec: {name: a/b, antiAffinityGroup: ''}":                                      "minLength",
		"kind: PulsarConnection, spec: {authentication: {token: {fil: a}}}":                                    "fil",
		"kind: PulsarPermission, spec: {resourceType: topic, resourceName: a/b/c, roles: [a], actions: [eat]}": "/spec/actions/0",
	} {
		for _, dialect := range []policy.Dialect{policy.Native, policy.Operator} {
			err := check(parse(t, "{apiVersion: "+dialect.APIVersion+", "+rest+"}"))
			if (err == nil) != (fault == "") || err != nil && !strings.Contains(err.Error(), fault) {
				t.Errorf("%s: got %v, want a fault about %q", rest, err, fault)
			}
		}
	}
}
