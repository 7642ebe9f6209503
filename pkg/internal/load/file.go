package load

import (
	"bytes"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/pulsync/pulsync/pkg/internal/decode"
	"github.com/pulsync/pulsync/pkg/internal/diag"
	"github.com/pulsync/pulsync/pkg/internal/policy"
	"github.com/pulsync/pulsync/pkg/internal/source"
	"github.com/pulsync/pulsync/pkg/manifest"
)

var dialects = []policy.Dialect{policy.Native, policy.Operator}

// cloudKinds share the operator's API group, but are about StreamNative Cloud rather than Pulsar.
var cloudKinds = []string{
	"StreamNativeCloudConnection", "ComputeWorkspace", "ComputeFlinkDeployment",
	"APIKey", "ServiceAccount", "ServiceAccountBinding", "RoleBinding", "Secret",
}

var mentionsUs = regexp.MustCompile(`pulsync\.io/v|resource\.streamnative\.io`)

func (l *loader) readFile(file source.File) []*document {
	if strings.EqualFold(path.Ext(file.Path), ".tmpl") {
		return l.readTemplateFile(file)
	}
	roots, problems := decode.Documents(file.Path, file.Data)
	if len(problems) > 0 && belongsToAnotherTool(file) {
		l.skipUnread(diag.Place{File: file.Path}, "it is not plain YAML, and does not mention pulsync's API groups")
		return nil
	}
	if len(problems) > 0 {
		l.unusable(problems...)
	}
	var documents []*document
	for _, root := range roots {
		documents = append(documents, l.readDocument(file.Path, root)...)
	}
	return documents
}

// belongsToAnotherTool recognises a Helm template, and JSON with comments.
func belongsToAnotherTool(file source.File) bool {
	text := decode.Text(file.Data)
	isTemplate := bytes.Contains(text, []byte("{{")) && bytes.Contains(text, []byte("}}"))
	hasComments := strings.EqualFold(path.Ext(file.Path), ".json") && (bytes.Contains(text, []byte("// ")) || bytes.Contains(text, []byte("/*")))
	return (isTemplate || hasComments) && !mentionsUs.Match(text)
}

// skipUnread passes over what is probably not ours. If that file once declared a resource, the resource is held.
func (l *loader) skipUnread(at diag.Place, why string) {
	l.Problems.Add(diag.Note, at, "skipped: "+why, "")
	l.Gaps.Unread = append(l.Gaps.Unread, path.Base(at.File))
}

// readDocument picks our manifests out of a document, which may be a list of them.
func (l *loader) readDocument(file string, root *yaml.Node) []*document {
	root = decode.Resolve(root)
	apiVersion, kind := decode.ChildText(root, "apiVersion"), decode.ChildText(root, "kind")
	items := root
	if strings.HasSuffix(kind, "List") && decode.Child(root, "items") != nil {
		items = decode.Child(root, "items")
	}
	if items.Kind == yaml.SequenceNode {
		var documents []*document
		for _, item := range items.Content {
			documents = append(documents, l.readDocument(file, item)...)
		}
		return documents
	}

	dialect := slices.IndexFunc(dialects, func(d policy.Dialect) bool { return d.APIVersion == apiVersion })
	known := slices.Contains(kindNames(), kind)
	if dialect >= 0 && kind == templateKind {
		l.readPulsarTemplate(file, root)
		return nil
	}
	if dialect >= 0 && known {
		l.keepManifest(file, root, "")
		return []*document{parse(file, root, dialects[dialect], kind)}
	}

	at := func(field string) diag.Place {
		line := root.Line
		if node := decode.Child(root, field); node != nil {
			line = node.Line
		}
		return diag.Place{File: file, Line: line, Field: field}
	}
	_, nearlyOurs := diag.Nearest(apiVersion, []string{manifest.APIVersion, manifest.OperatorAPIVersion})
	_, nearlyKnown := diag.Nearest(kind, kindNames())
	nearlyKnown = nearlyKnown && strings.HasPrefix(strings.ToLower(kind), "pul")
	switch {
	case apiVersion == "v1" && kind == "Secret":
		l.secrets = append(l.secrets, parseSecret(file, root))
	case apiVersion == manifest.OperatorAPIVersion && slices.Contains(cloudKinds, kind):
		l.Problems.Add(diag.Note, at("kind"), fmt.Sprintf("skipped: %s is about StreamNative Cloud, not Pulsar", kind), "")
	case dialect >= 0:
		l.unusable(diag.Problem{Severity: diag.Error, Place: at("kind"), Message: fmt.Sprintf("%q is not a kind of manifest", kind), Remedy: diag.Suggest(kind, kindNames())})
	case nearlyKnown && (apiVersion == "" || nearlyOurs), mentionsUs.MatchString(apiVersion), apiVersion == "" && hasOurVersion(root):
		l.unusable(diag.Problem{
			Severity: diag.Error, Place: at("apiVersion"), Message: fmt.Sprintf("%q is not an API version that pulsync reads", apiVersion),
			Remedy: "write apiVersion: " + manifest.APIVersion + " or " + manifest.OperatorAPIVersion,
		})
	case known:
		l.Problems.Add(diag.Warning, at("apiVersion"), fmt.Sprintf("skipped: this %s is of another API group, %q; nothing is removed while it is there", kind, apiVersion),
			"write "+manifest.APIVersion+" if it is meant for pulsync, or move it out of the source")
		l.Gaps.Hold = at("").FileLine() + " looks like a manifest but was skipped"
	case apiVersion == "" || kind == "":
		l.skipUnread(diag.Place{File: file}, "not a manifest")
	default:
		l.Problems.Add(diag.Note, at(""), fmt.Sprintf("skipped: %s of %s", kind, apiVersion), "")
	}
	return nil
}

// hasOurVersion spots a manifest whose keys are misspelt, or that is one mangled scalar.
func hasOurVersion(root *yaml.Node) bool {
	return mentionsUs.MatchString(root.Value) || slices.ContainsFunc(decode.Pairs(root), func(pair decode.Pair) bool {
		return pair.Value.Value == manifest.APIVersion || pair.Value.Value == manifest.OperatorAPIVersion
	})
}

func kindNames() []string {
	names := []string{connectionKind, templateKind}
	for _, kind := range policy.Kinds() {
		names = append(names, kind.Manifest)
	}
	return names
}
