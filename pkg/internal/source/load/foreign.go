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
	"github.com/pulsync/pulsync/pkg/internal/source"
	"github.com/pulsync/pulsync/pkg/manifest"
)

// cloudKinds share the operator's API group, but are about StreamNative Cloud rather than Pulsar.
var cloudKinds = []string{
	"StreamNativeCloudConnection", "ComputeWorkspace", "ComputeFlinkDeployment",
	"APIKey", "ServiceAccount", "ServiceAccountBinding", "RoleBinding", "Secret",
}

var (
	ourVersions = []string{manifest.APIVersion, manifest.OperatorAPIVersion}
	mentionsUs  = regexp.MustCompile(`pulsync\.io/v|resource\.streamnative\.io`)
	// objectType matches the apiVersion and kind of any Kubernetes object. Those of an encrypted file do not match.
	objectType = regexp.MustCompile(`^[\w./-]+ \w+$`)
)

// readForeign deals with a document that is no manifest of ours. It stops the run for a misspelling of one, and skips the rest.
func (f *parsedFile) readForeign(root *yaml.Node, apiVersion, kind string) {
	at := func(field string) diag.Place {
		line := root.Line
		if node := decode.Child(root, field); node != nil {
			line = node.Line
		}
		return diag.Place{File: f.Origin(), Line: line, Field: field}
	}
	refuse := func(field, message, remedy string) {
		f.fatal(diag.Problem{Severity: diag.Error, Place: at(field), Message: message, Remedy: remedy})
	}
	isOurs := slices.Contains(ourVersions, apiVersion)
	switch {
	case apiVersion == "v1" && kind == "Secret":
		f.secrets = append(f.secrets, parseSecret(f.Origin(), root))
	case apiVersion == manifest.OperatorAPIVersion && slices.Contains(cloudKinds, kind):
		f.problems.Add(diag.Note, at("kind"), fmt.Sprintf("skipped: %s is about StreamNative Cloud, not Pulsar", kind), "")
	case isOurs && kind == "":
		refuse("kind", "is required", "add it, such as kind: PulsarTopic")
	case isOurs:
		refuse("kind", fmt.Sprintf("%q is not a kind of manifest", kind), diag.Suggest(kind, kindNames()))
	case isMisspeltVersion(apiVersion, kind), apiVersion == "" && hasOurVersion(root):
		refuse("apiVersion", fmt.Sprintf("%q is not an API version that pulsync reads", apiVersion), "write apiVersion: "+strings.Join(ourVersions, " or "))
	case apiVersion == "" && kind == "" && f.continuesManifest(root):
		refuse("", "this document has a manifest's fields, but no apiVersion and kind", "remove the --- above it, or give it both")
	case diag.IsTypo(kind, kindNames()):
		f.problems.Add(diag.Warning, at("apiVersion"), fmt.Sprintf("skipped: this %s is of another API group, %q; nothing is removed while it is there", kind, apiVersion),
			"write "+manifest.APIVersion+" if it is meant for pulsync, or move it out of the source")
		f.hold = at("").FileLine() + " looks like a manifest but was skipped"
	case wrapsManifest(root):
		f.problems.Add(diag.Warning, at(""), "skipped: pulsync does not read a manifest that is inside another object", "make it a document of its own, or an item of a List")
		f.holdFile()
	case !objectType.MatchString(apiVersion + " " + kind), kind == "List":
		f.skipUnread("not a manifest")
	default:
		f.problems.Add(diag.Note, at(""), fmt.Sprintf("skipped: %s of %s", kind, apiVersion), "")
	}
}

// isMisspeltVersion tells a slip from a neighbouring API group. Those of StreamNative are
// all spelt much like the operator's, so likeness counts only where the kind is ours.
func isMisspeltVersion(apiVersion, kind string) bool {
	group, _, _ := strings.Cut(apiVersion, "/")
	_, nearlyOurs := diag.Nearest(apiVersion, ourVersions)
	_, nearlyKnown := diag.Nearest(kind, kindNames())
	return mentionsUs.MatchString(apiVersion) || diag.IsTypo(group, []string{"pulsync.io", "pulsync", "resource.streamnative.io"}) ||
		nearlyOurs && diag.IsTypo(kind, kindNames()) ||
		apiVersion == "" && nearlyKnown && strings.HasPrefix(strings.ToLower(kind), "pul")
}

// hasOurVersion spots a manifest whose keys are misspelt, or that is one mangled scalar.
func hasOurVersion(root *yaml.Node) bool {
	return mentionsUs.MatchString(root.Value) || slices.ContainsFunc(decode.Pairs(root), func(pair decode.Pair) bool {
		return slices.Contains(ourVersions, pair.Value.Value)
	})
}

// continuesManifest spots the rest of a manifest that a stray --- has cut in two.
func (f *parsedFile) continuesManifest(root *yaml.Node) bool {
	return f.lastSpec != nil && slices.ContainsFunc(decode.Pairs(root), func(pair decode.Pair) bool {
		_, isField := decode.FieldNamed(f.lastSpec, pair.Key.Value)
		return isField || pair.Key.Value == "spec" || pair.Key.Value == "metadata"
	})
}

// wrapsManifest finds a manifest inside another object, as data or as text. A mere reference to one has no spec.
func wrapsManifest(root *yaml.Node) bool {
	return anyNode(root, func(node *yaml.Node) bool {
		return slices.Contains(ourVersions, decode.ChildText(node, "apiVersion")) && decode.Child(node, "spec") != nil ||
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
func belongsToAnotherTool(file source.File) bool {
	text := decode.Text(file.Data)
	isTemplate := bytes.Contains(text, []byte("{{")) && bytes.Contains(text, []byte("}}"))
	hasComments := strings.EqualFold(path.Ext(file.Path), ".json") && (bytes.Contains(text, []byte("// ")) || bytes.Contains(text, []byte("/*")))
	return (isTemplate || hasComments) && !mentionsUs.Match(text) && !source.IsKustomization(file.Path)
}
