package load

import (
	"cmp"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/pulsync/pulsync/pkg/internal/base/decode"
	"github.com/pulsync/pulsync/pkg/internal/base/diag"
	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/source"
)

var dialects = []policy.Dialect{policy.Native, policy.Operator}

var commentedOut = regexp.MustCompile(`(?m)^\s*#[#\s]*apiVersion:`)

// parsedFile is what a file says, as far as its path and bytes alone decide. Loads share it, and never change it.
type parsedFile struct {
	source.File
	manifests []parsedManifest
	templates []*yaml.Node
	secrets   []*document
	// kustomization is the file's document, if the file is one.
	kustomization *yaml.Node
	// hasObjects means that the file has a document of any kind, other than an empty list.
	hasObjects bool
	// lastSpec is the type of the last manifest's spec.
	lastSpec reflect.Type

	problems diag.List
	uncertainty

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
	problems := decode.EachDocument(file.Origin(), file.Data, f.readDocument)
	switch {
	case len(problems) > 0 && belongsToAnotherTool(file):
		f = &parsedFile{File: file}
		f.skipUnread("it is not plain YAML, and does not mention pulsync's API groups")
	case len(problems) > 0:
		f.fatal(problems...)
	case f.hasObjects:
	case commentedOut.Match(decode.Text(file.Data)):
		f.problems.Add(diag.Note, diag.Place{File: f.Origin()}, "its manifests are commented out, so it declares nothing", "")
	default:
		f.skipEmpty()
	}
	return f
}

// readFiles returns the files' documents, which are this load's own to report on.
func (l *loader) readFiles(files []source.File) []*document {
	var documents []*document
	parsed := l.parseFiles(files)
	for i := range parsed {
		if parsed[i] == nil {
			parsed[i] = l.renderFile(files[i])
		}
		f := parsed[i]
		l.Problems, l.stopsWrites = append(l.Problems, f.problems...), l.stopsWrites || f.stopsWrites
		l.hold, l.unreadable = cmp.Or(f.hold, l.hold), append(l.unreadable, f.unreadable...)
		l.secrets, l.Manifests = append(l.secrets, f.secrets...), append(l.Manifests, f.kept...)
		for _, root := range f.templates {
			l.readPulsarTemplate(f.Origin(), root)
		}
		for _, m := range f.manifests {
			if m.converted != nil {
				documents = append(documents, m.converted.clone())
			} else {
				documents = append(documents, parse(f.Origin(), m.root, m.dialect, m.kind))
			}
		}
	}
	l.checkKustomizations(parsed)
	l.refuseManifestsAsValues(files)
	l.refuseNamedNonManifests(parsed)
	return documents
}

func (f *parsedFile) fatal(problems ...diag.Problem) {
	f.problems, f.stopsWrites, f.hold = append(f.problems, problems...), true, hasErrors
}

func (f *parsedFile) addManifest(root *yaml.Node, dialect policy.Dialect, kind string) {
	if f.keepsManifests {
		f.kept = append(f.kept, manifestOf(f.Origin(), root, ""))
	}
	doc := parse(f.Origin(), root, dialect, kind)
	if f.lastSpec = doc.spec.Type(); doc.kind != nil {
		doc.conversion = doc.convertAlone()
	}
	if doc.conversion != nil {
		f.manifests = append(f.manifests, parsedManifest{converted: doc})
	} else {
		f.manifests = append(f.manifests, parsedManifest{root: root, dialect: dialect, kind: kind})
	}
}

func (f *parsedFile) hasManifests() bool { return len(f.manifests) > 0 || len(f.templates) > 0 }

// skipUnread passes over what is probably not ours. If that file once declared a resource, the resource is held.
func (f *parsedFile) skipUnread(why string) {
	if len(f.unreadable) == 0 {
		f.problems.Add(diag.Note, diag.Place{File: f.Origin()}, "skipped: "+why, "")
		f.holdFile()
	}
}

// holdFile keeps whatever the file once declared from being removed.
func (f *parsedFile) holdFile() { f.unreadable = []string{path.Base(f.Origin())} }

// skipEmpty is for a file without any object, which is what a failed command leaves in place of its output.
func (f *parsedFile) skipEmpty() {
	f.problems.Add(diag.Note, diag.Place{File: f.Origin()}, "skipped: the file is empty", "delete it to remove what it declared before")
	f.holdFile()
}

// readDocument picks our manifests out of a document, which may be a list of them.
func (f *parsedFile) readDocument(root *yaml.Node) {
	root = decode.Resolve(root)
	apiVersion, kind := decode.ChildText(root, "apiVersion"), decode.ChildText(root, "kind")
	dialect := slices.IndexFunc(dialects, func(d policy.Dialect) bool { return d.APIVersion == apiVersion })
	isManifest := dialect >= 0 && slices.Contains(kindNames(), kind)
	if !isManifest {
		// A manifest's own repeated keys are reported when it is decoded.
		if key := repeatedKey(root); key != nil && anyNode(root, func(node *yaml.Node) bool { return slices.Contains(ourVersions, node.Value) }) {
			f.fatal(diag.Problem{
				Severity: diag.Error, Place: diag.Place{File: f.Origin(), Line: key.Line, Field: key.Value}, Message: "duplicate key", Remedy: "keep one, or put --- between two manifests",
			})
			return
		}
	}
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
	f.hasObjects = true
	switch {
	case isManifest && kind == policy.TemplateManifest:
		f.templates = append(f.templates, root)
	case isManifest:
		f.addManifest(root, dialects[dialect], kind)
	case f.kustomization == nil && isKustomization(f.Path, root):
		f.kustomization = root
	default:
		f.readForeign(root, apiVersion, kind)
	}
}

var kindNames = sync.OnceValue(func() []string {
	names := []string{policy.ConnectionManifest, policy.TemplateManifest}
	for _, kind := range policy.Kinds() {
		names = append(names, kind.Manifest)
	}
	return names
})
