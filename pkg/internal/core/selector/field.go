package selector

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pulsync/pulsync/pkg/internal/base/decode"
	"github.com/pulsync/pulsync/pkg/internal/base/diag"
	"github.com/pulsync/pulsync/pkg/internal/core/condition"
	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
)

// value is the value of a field or label for one resource.
type value struct {
	present truth
	text    string
	// compound means a list or mapping, which has no text to compare.
	compound bool
}

// A fieldReader returns the value of one field or label of a resource.
type fieldReader func(resource.Subject) value

func textValue(text string) value { return value{present: truthOf(text != ""), text: text} }

func mapValue(in map[string]string, key string) value {
	text, present := in[key]
	return value{present: truthOf(present), text: text}
}

// unknownIfGone is for the fields that the ledger does not record. They are unknown once the manifest has been removed.
func unknownIfGone(read fieldReader) fieldReader {
	return func(s resource.Subject) value {
		if s.Gone {
			return value{present: unknown}
		}
		return read(s)
	}
}

const (
	labelsPath      = "metadata.labels."
	annotationsPath = "metadata.annotations."
)

var plainFields = map[string]fieldReader{
	"kind":          func(s resource.Subject) value { return textValue(s.Kind) },
	"metadata.name": func(s resource.Subject) value { return textValue(s.ManifestName) },
	"name":          func(s resource.Subject) value { return textValue(s.ID.Subject()) },
	"tenant":        func(s resource.Subject) value { return textValue(s.ID.Tenant()) },
	"namespace":     func(s resource.Subject) value { return textValue(s.ID.Namespace()) },
	"apiVersion":    unknownIfGone(func(s resource.Subject) value { return textValue(s.APIVersion) }),
}

// isManifestPath reports whether a key looks like the path of a manifest's field. A key such as spec.example.com/team is a label.
func isManifestPath(key string) bool {
	root, _, dotted := strings.Cut(key, ".")
	return key == "kind" || key == "apiVersion" || strings.HasPrefix(key, labelsPath) || strings.HasPrefix(key, annotationsPath) ||
		dotted && (root == "metadata" || root == "spec") && !strings.Contains(key, "/")
}

func lookUpLabel(key string) (fieldReader, error) {
	return func(s resource.Subject) value { return mapValue(s.Labels, key) }, nil
}

// lookUpUnprefixed looks up the key of a selector without a label: or field: prefix. It rejects a key that could be meant as a label.
func lookUpUnprefixed(key string) (fieldReader, error) {
	switch {
	case isManifestPath(key):
		return lookUpField(key)
	case plainFields[key] != nil:
		return nil, fmt.Errorf("%s could be a field or a label; start the selector with field: or label: to say which", key)
	}
	return nil, fmt.Errorf("%s is not a field; for a label, start the selector with label: or write %[1]s in (...) in lower case", key)
}

func lookUpField(key string) (fieldReader, error) {
	if read := plainFields[key]; read != nil {
		return read, nil
	}
	if label, _ := strings.CutPrefix(key, labelsPath); label != key && label != "" {
		return lookUpLabel(label)
	}
	if annotation, _ := strings.CutPrefix(key, annotationsPath); annotation != key && annotation != "" {
		return unknownIfGone(func(s resource.Subject) value { return mapValue(s.Annotations, annotation) }), nil
	}
	path, inSpec := strings.CutPrefix(key, "spec.")
	if !inSpec {
		return nil, fmt.Errorf("%s is not a field; use kind, apiVersion, name, tenant, namespace, metadata.name, %sKEY, %sKEY or spec.FIELD", key, labelsPath, annotationsPath)
	}
	var fields []string
	for _, kind := range policy.Kinds() {
		fields = append(fields, decode.FieldNames(kind.Spec)...)
	}
	if first, _, _ := strings.Cut(path, "."); !slices.Contains(fields, first) {
		return nil, fmt.Errorf("no kind has spec.%s; %s", first, diag.Suggest(first, fields))
	}
	return unknownIfGone(func(s resource.Subject) value {
		if s.Spec == nil {
			return value{present: no}
		}
		return valueAt(condition.Tree(s.Spec()), path)
	}), nil
}

// valueAt follows a dotted path, whose last key may itself have dots.
func valueAt(tree any, path string) value {
	object, _ := tree.(map[string]any)
	switch found := object[path].(type) {
	case nil:
		if first, rest, deeper := strings.Cut(path, "."); deeper {
			return valueAt(object[first], rest)
		}
		return value{present: no}
	case map[string]any, []any:
		return value{present: yes, compound: true}
	default:
		return value{present: yes, text: fmt.Sprint(found)}
	}
}

// checkKinds rejects a misspelt kind, because NOTIN would then select the very resources that it was meant to exclude.
func checkKinds(names []string) error {
	kinds := policy.ManifestKinds()
	for _, name := range names {
		if !slices.Contains(kinds, name) {
			return fmt.Errorf("%q is not a kind of resource; %s", name, diag.Suggest(name, kinds))
		}
	}
	return nil
}
