package load

import (
	"path"
	"slices"
	"strings"

	"github.com/pulsync/pulsync/pkg/internal/base/diag"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
)

var extensions = []string{".yaml", ".yml", ".json"}

// checkSkippedFiles reports the files that have manifests and are not read because of their names, and keeps what they declare from being removed.
func (l *loader) checkSkippedFiles() {
	if len(l.snapshot.Skipped) == 0 {
		return
	}
	read, baseNames := map[string]bool{}, map[string]bool{}
	for _, file := range l.snapshot.Documents {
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
			for _, id := range m.document(file.Path).identities() {
				l.Gaps.Skipped[id] = file.Path + " declares it and is not read"
			}
		}
		// The file may be a renamed manifest or template that added policies to resources which other files
		// still declare. So each name that it may have had counts as unreadable.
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

func (d *document) identities() []resource.ID {
	if d.kind == nil {
		return nil
	}
	in := d.input()
	in.Resolver = &nullResolver{}
	return d.kind.Identify(in)
}

// refuseNamedNonManifests stops a run in which none of the named files has a manifest. It would otherwise succeed without doing anything.
func (l *loader) refuseNamedNonManifests(files []*parsedFile) {
	if !l.snapshot.Partial || slices.ContainsFunc(files, (*parsedFile).hasManifests) {
		return
	}
	for _, f := range files {
		if len(f.unreadable) > 0 {
			l.fatal(errorAt(diag.Place{File: f.Path}, "the file has no manifest", "name a file or folder of manifests"))
		}
	}
}
