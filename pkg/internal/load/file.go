package load

import (
	"bytes"
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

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

// parsedFile is what a file says, as far as its path and bytes alone decide. Loads share it, and never change it.
type parsedFile struct {
	source.File
	manifests []parsedManifest
	templates []*yaml.Node
	secrets   []*document

	problems   diag.List
	isUnusable bool
	// hold and unread are the file's share of the source's gaps.
	hold   string
	unread []string

	keepsManifests bool
	kept           []Manifest
}

// parsedManifest is converted already, or else has a root from which each load parses it anew.
type parsedManifest struct {
	converted *document
	root      *yaml.Node
	dialect   policy.Dialect
	kind      string
}

func isTemplateFile(file source.File) bool { return strings.EqualFold(path.Ext(file.Path), ".tmpl") }

func parseFile(file source.File, keepManifests bool) *parsedFile {
	f := &parsedFile{File: file, keepsManifests: keepManifests}
	problems := decode.EachDocument(file.Path, file.Data, f.readDocument)
	if len(problems) > 0 && belongsToAnotherTool(file) {
		f = &parsedFile{File: file}
		f.skipUnread("it is not plain YAML, and does not mention pulsync's API groups")
	} else if len(problems) > 0 {
		f.unusable(problems...)
	}
	return f
}

// readFiles returns the files' documents, which are this load's own to report on.
func (l *loader) readFiles(files []source.File) []*document {
	var documents []*document
	for i, f := range l.parseFiles(files) {
		if f == nil {
			f = l.renderFile(files[i])
		}
		l.Problems, l.Unusable = append(l.Problems, f.problems...), l.Unusable || f.isUnusable
		l.Gaps.Hold, l.Gaps.Unread = cmp.Or(f.hold, l.Gaps.Hold), append(l.Gaps.Unread, f.unread...)
		l.secrets, l.Manifests = append(l.secrets, f.secrets...), append(l.Manifests, f.kept...)
		for _, root := range f.templates {
			l.readPulsarTemplate(f.Path, root)
		}
		for _, m := range f.manifests {
			if m.converted != nil {
				documents = append(documents, m.converted.clone())
			} else {
				documents = append(documents, parse(f.Path, m.root, m.dialect, m.kind))
			}
		}
	}
	return documents
}

func (f *parsedFile) unusable(problems ...diag.Problem) {
	f.problems, f.isUnusable, f.hold = append(f.problems, problems...), true, hasErrors
}

func (f *parsedFile) addManifest(root *yaml.Node, dialect policy.Dialect, kind string) {
	if f.keepsManifests {
		f.kept = append(f.kept, manifestOf(f.Path, root, ""))
	}
	doc := parse(f.Path, root, dialect, kind)
	if doc.kind != nil {
		doc.conversion = doc.convertAlone()
	}
	if doc.conversion != nil {
		f.manifests = append(f.manifests, parsedManifest{converted: doc})
	} else {
		f.manifests = append(f.manifests, parsedManifest{root: root, dialect: dialect, kind: kind})
	}
}

// belongsToAnotherTool recognises a Helm template, and JSON with comments.
func belongsToAnotherTool(file source.File) bool {
	text := decode.Text(file.Data)
	isTemplate := bytes.Contains(text, []byte("{{")) && bytes.Contains(text, []byte("}}"))
	hasComments := strings.EqualFold(path.Ext(file.Path), ".json") && (bytes.Contains(text, []byte("// ")) || bytes.Contains(text, []byte("/*")))
	return (isTemplate || hasComments) && !mentionsUs.Match(text)
}

// skipUnread passes over what is probably not ours. If that file once declared a resource, the resource is held.
func (f *parsedFile) skipUnread(why string) {
	if len(f.unread) > 0 {
		return
	}
	f.problems.Add(diag.Note, diag.Place{File: f.Path}, "skipped: "+why, "")
	f.unread = append(f.unread, path.Base(f.Path))
}

// readDocument picks our manifests out of a document, which may be a list of them.
func (f *parsedFile) readDocument(root *yaml.Node) {
	root = decode.Resolve(root)
	apiVersion, kind := decode.ChildText(root, "apiVersion"), decode.ChildText(root, "kind")
	items := root
	if strings.HasSuffix(kind, "List") && decode.Child(root, "items") != nil {
		items = decode.Child(root, "items")
	}
	if items.Kind == yaml.SequenceNode {
		for _, item := range items.Content {
			f.readDocument(item)
		}
		return
	}

	dialect := slices.IndexFunc(dialects, func(d policy.Dialect) bool { return d.APIVersion == apiVersion })
	known := slices.Contains(kindNames(), kind)
	if dialect >= 0 && kind == policy.TemplateManifest {
		f.templates = append(f.templates, root)
		return
	}
	if dialect >= 0 && known {
		f.addManifest(root, dialects[dialect], kind)
		return
	}

	at := func(field string) diag.Place {
		line := root.Line
		if node := decode.Child(root, field); node != nil {
			line = node.Line
		}
		return diag.Place{File: f.Path, Line: line, Field: field}
	}
	_, nearlyOurs := diag.Nearest(apiVersion, []string{manifest.APIVersion, manifest.OperatorAPIVersion})
	_, nearlyKnown := diag.Nearest(kind, kindNames())
	nearlyKnown = nearlyKnown && strings.HasPrefix(strings.ToLower(kind), "pul")
	switch {
	case apiVersion == "v1" && kind == "Secret":
		f.secrets = append(f.secrets, parseSecret(f.Path, root))
	case apiVersion == manifest.OperatorAPIVersion && slices.Contains(cloudKinds, kind):
		f.problems.Add(diag.Note, at("kind"), fmt.Sprintf("skipped: %s is about StreamNative Cloud, not Pulsar", kind), "")
	case dialect >= 0 && kind == "":
		f.unusable(diag.Problem{Severity: diag.Error, Place: at("kind"), Message: "is required", Remedy: "add it, such as kind: PulsarTopic"})
	case dialect >= 0:
		f.unusable(diag.Problem{Severity: diag.Error, Place: at("kind"), Message: fmt.Sprintf("%q is not a kind of manifest", kind), Remedy: diag.Suggest(kind, kindNames())})
	case nearlyKnown && (apiVersion == "" || nearlyOurs), mentionsUs.MatchString(apiVersion), apiVersion == "" && hasOurVersion(root):
		f.unusable(diag.Problem{
			Severity: diag.Error, Place: at("apiVersion"), Message: fmt.Sprintf("%q is not an API version that pulsync reads", apiVersion),
			Remedy: "write apiVersion: " + manifest.APIVersion + " or " + manifest.OperatorAPIVersion,
		})
	case known:
		f.problems.Add(diag.Warning, at("apiVersion"), fmt.Sprintf("skipped: this %s is of another API group, %q; nothing is removed while it is there", kind, apiVersion),
			"write "+manifest.APIVersion+" if it is meant for pulsync, or move it out of the source")
		f.hold = at("").FileLine() + " looks like a manifest but was skipped"
	case apiVersion == "" || kind == "":
		f.skipUnread("not a manifest")
	default:
		f.problems.Add(diag.Note, at(""), fmt.Sprintf("skipped: %s of %s", kind, apiVersion), "")
	}
}

// hasOurVersion spots a manifest whose keys are misspelt, or that is one mangled scalar.
func hasOurVersion(root *yaml.Node) bool {
	return mentionsUs.MatchString(root.Value) || slices.ContainsFunc(decode.Pairs(root), func(pair decode.Pair) bool {
		return pair.Value.Value == manifest.APIVersion || pair.Value.Value == manifest.OperatorAPIVersion
	})
}

var kindNames = sync.OnceValue(func() []string {
	names := []string{policy.ConnectionManifest, policy.TemplateManifest}
	for _, kind := range policy.Kinds() {
		names = append(names, kind.Manifest)
	}
	return names
})
