package load

import (
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/pulsync/pulsync/pkg/internal/base/decode"
	"github.com/pulsync/pulsync/pkg/internal/base/diag"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/source"
)

var extensions = []string{".yaml", ".yml", ".json"}

// holdSkipped reports the files that have manifests and are not read because of their names, and keeps what they declare from being removed.
func (l *loader) holdSkipped() {
	if len(l.snapshot.Skipped) == 0 {
		return
	}
	read, baseNames := map[string]bool{}, map[string]bool{}
	for _, file := range l.snapshot.Files {
		read[path.Join(path.Dir(file.Path), stem(file.Path))], baseNames[path.Base(file.Path)] = true, true
	}
	l.Gaps.Skipped = map[resource.ID]string{}
	for _, file := range l.snapshot.Skipped {
		at := diag.Place{File: file.Path}
		if read[path.Join(path.Dir(file.Path), stem(file.Path))] {
			l.Problems.Add(diag.Note, at, "skipped: it looks like a backup of the manifest beside it", "")
			continue
		}
		l.Problems.Add(diag.Warning, at, "skipped: it has manifests, but only *.yaml, *.yml and *.json are read, and no file or folder that starts with a dot",
			"rename it to apply it, or move it out of the source to remove what it declared")
		for _, m := range parseFile(file, false).manifests {
			for _, id := range m.identities(file.Path) {
				l.Gaps.Skipped[id] = file.Path + " declares it and is not read"
			}
		}
		// A file that was only renamed may also have added to resources that others still declare, or be a template.
		for _, extension := range extensions {
			for _, name := range []string{stem(file.Path) + extension, stem(file.Path) + extension + ".tmpl"} {
				if !baseNames[name] {
					l.unreadable = append(l.unreadable, name)
				}
			}
		}
	}
}

// stem is a file's name without the dot that hides it, and without its extensions.
func stem(file string) string {
	name := strings.TrimLeft(path.Base(file), ".#")
	for _, extension := range extensions {
		if before, _, found := strings.Cut(name, extension); found {
			return before
		}
	}
	return strings.TrimSuffix(name, path.Ext(name))
}

func (m parsedManifest) identities(file string) []resource.ID {
	doc := m.converted
	if doc == nil {
		doc = parse(file, m.root, m.dialect, m.kind)
	}
	if doc.kind == nil {
		return nil
	}
	in := doc.input()
	in.Resolver = &noSurroundings{}
	return doc.kind.Identify(in)
}

// refuseManifestsAsValues stops the run for a manifest that is named as a values file, since it would then look deleted.
func (l *loader) refuseManifestsAsValues(manifests []source.File) {
	values := l.Values
	if len(manifests) < len(l.snapshot.Files) {
		isManifest := map[string]bool{}
		for _, file := range manifests {
			isManifest[file.Origin()] = true
		}
		values = slices.DeleteFunc(slices.Clone(l.snapshot.Files), func(file source.File) bool { return isManifest[file.Origin()] })
		values = append(values, l.Values...)
	}
	for _, file := range values {
		decode.EachDocument(file.Path, file.Data, func(root *yaml.Node) {
			if slices.Contains(ourVersions, decode.ChildText(root, "apiVersion")) {
				l.fatal(diag.Problem{
					Severity: diag.Error, Place: diag.Place{File: file.Path, Line: root.Line},
					Message: "this values file has a manifest, which would not be applied", Remedy: "keep manifests and values in files of their own",
				})
			}
		})
	}
}

// refuseNamedNonManifests stops a run on named files of which none has a manifest, which would otherwise succeed with nothing done.
func (l *loader) refuseNamedNonManifests(files []*parsedFile) {
	if !l.snapshot.Partial || slices.ContainsFunc(files, (*parsedFile).hasManifests) {
		return
	}
	for _, f := range files {
		if len(f.unreadable) > 0 {
			l.fatal(diag.Problem{Severity: diag.Error, Place: diag.Place{File: f.Path}, Message: "the file has no manifest", Remedy: "name a file or folder of manifests"})
		}
	}
}
