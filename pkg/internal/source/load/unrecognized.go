package load

import (
	"bytes"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/pulsync/pulsync/pkg/internal/base/decode"
	"github.com/pulsync/pulsync/pkg/internal/base/diag"
	"github.com/pulsync/pulsync/pkg/internal/base/disk"
	"github.com/pulsync/pulsync/pkg/internal/source"
	"github.com/pulsync/pulsync/pkg/manifest"
)

// cloudKinds share the operator's API group, but are about StreamNative Cloud rather than Pulsar.
var cloudKinds = []string{
	"StreamNativeCloudConnection", "ComputeWorkspace", "ComputeFlinkDeployment",
	"APIKey", "ServiceAccount", "ServiceAccountBinding", "RoleBinding", "Secret",
}

var (
	apiVersions     = []string{manifest.APIVersion, manifest.OperatorAPIVersion}
	apiGroupPattern = regexp.MustCompile(`pulsync\.io/v|resource\.streamnative\.io`)
	// objectType matches the apiVersion and kind of any Kubernetes object. Those of an encrypted file do not match.
	objectType = regexp.MustCompile(`^[\w./-]+ \w+$`)
)

// readUnrecognized handles a document that is not a pulsync manifest. One that looks like a misspelt manifest stops the run. Others are skipped.
func (f *parsedFile) readUnrecognized(root *yaml.Node, apiVersion, kind string) {
	at := func(field string) diag.Place {
		line := root.Line
		if node := decode.Child(root, field); node != nil {
			line = node.Line
		}
		return diag.Place{File: f.Origin(), Line: line, Field: field}
	}
	refuse := func(field, message, remedy string) { f.fatal(errorAt(at(field), message, remedy)) }
	isKnownVersion := slices.Contains(apiVersions, apiVersion)
	switch {
	case apiVersion == "v1" && kind == "Secret":
		f.secrets = append(f.secrets, parseSecret(root))
	case apiVersion == manifest.OperatorAPIVersion && slices.Contains(cloudKinds, kind):
		f.problems.Add(diag.Note, at("kind"), fmt.Sprintf("skipped: %s is about StreamNative Cloud, not Pulsar", kind), "")
	case isKnownVersion && kind == "":
		refuse("kind", "is required", "add it, such as kind: PulsarTopic")
	case isKnownVersion:
		refuse("kind", fmt.Sprintf("%q is not a kind of manifest", kind), diag.Suggest(kind, kindNames))
	case isMisspeltVersion(apiVersion, kind), apiVersion == "" && containsAPIVersion(root):
		refuse("apiVersion", fmt.Sprintf("%q is not an API version that pulsync reads", apiVersion), "write apiVersion: "+strings.Join(apiVersions, " or "))
	case apiVersion == "" && kind == "" && f.continuesManifest(root):
		refuse("", "this document has a manifest's fields, but no apiVersion and kind", "remove the --- above it, or give it both")
	case diag.IsTypo(kind, kindNames):
		f.problems.Add(diag.Warning, at("apiVersion"), fmt.Sprintf("skipped: this %s is of another API group, %q; nothing is removed while it is there", kind, apiVersion),
			"write "+manifest.APIVersion+" if it is meant for pulsync, or move it out of the source")
		f.hold = at("").FileLine() + " looks like a manifest but was skipped"
	case wrapsManifest(root):
		f.problems.Add(diag.Warning, at(""), "skipped: pulsync does not read a manifest that is inside another object", "make it a document of its own, or an item of a List")
		f.markUnreadable()
	case !objectType.MatchString(apiVersion + " " + kind), kind == "List":
		f.skipUnreadable("not a manifest")
	default:
		f.problems.Add(diag.Note, at(""), fmt.Sprintf("skipped: %s of %s", kind, apiVersion), "")
	}
}

// isMisspeltVersion distinguishes a typo from another API group. StreamNative's other groups are
// all spelt much like the operator's, so a similar version counts only if the kind is one of pulsync's.
func isMisspeltVersion(apiVersion, kind string) bool {
	group, _, _ := strings.Cut(apiVersion, "/")
	_, isSimilarVersion := diag.Nearest(apiVersion, apiVersions)
	_, isSimilarKind := diag.Nearest(kind, kindNames)
	return apiGroupPattern.MatchString(apiVersion) || diag.IsTypo(group, []string{"pulsync.io", "pulsync", "resource.streamnative.io"}) ||
		isSimilarVersion && diag.IsTypo(kind, kindNames) ||
		apiVersion == "" && isSimilarKind && strings.HasPrefix(strings.ToLower(kind), "pul")
}

// containsAPIVersion detects a manifest whose apiVersion key is misspelt, or that YAML has read as a single scalar.
func containsAPIVersion(root *yaml.Node) bool {
	return apiGroupPattern.MatchString(root.Value) || slices.ContainsFunc(decode.Pairs(root), func(pair decode.Pair) bool {
		return slices.Contains(apiVersions, pair.Value.Value)
	})
}

// continuesManifest detects the rest of a manifest that a stray --- has cut in two.
func (f *parsedFile) continuesManifest(root *yaml.Node) bool {
	return f.lastSpec != nil && (misplacedField(root, f.lastSpec) != "" || decode.Child(root, "spec") != nil || decode.Child(root, "metadata") != nil)
}

// wrapsManifest finds a manifest inside another object, as data or as text. A reference to a manifest does not count: it has no spec.
func wrapsManifest(root *yaml.Node) bool {
	return anyNode(root, func(node *yaml.Node) bool {
		return slices.Contains(apiVersions, decode.ChildText(node, "apiVersion")) && decode.Child(node, "spec") != nil ||
			source.HasManifests([]byte(node.Value))
	})
}

// repeatedKey finds where a second object begins in a document that lacks the --- between two.
func repeatedKey(root *yaml.Node) *yaml.Node {
	var seen []string
	for _, pair := range decode.Pairs(root) {
		if slices.Contains(seen, pair.Key.Value) {
			return pair.Key
		}
		if key := pair.Key.Value; key == "apiVersion" || key == "kind" || key == "items" {
			seen = append(seen, key)
		}
	}
	return nil
}

// belongsToAnotherTool recognises a Helm template, and JSON with comments.
func belongsToAnotherTool(file source.Document) bool {
	text := disk.ToUTF8(file.Data)
	isTemplate := bytes.Contains(text, []byte("{{")) && bytes.Contains(text, []byte("}}"))
	hasComments := strings.EqualFold(path.Ext(file.Path), ".json") && (bytes.Contains(text, []byte("// ")) || bytes.Contains(text, []byte("/*")))
	return (isTemplate || hasComments) && !apiGroupPattern.Match(text) && !source.IsKustomization(file.Path)
}
