package load

import (
	"bytes"
	"cmp"
	"fmt"
	"runtime"
	"sync/atomic"

	"github.com/pulsync/pulsync/pkg/internal/base/panics"
	"github.com/pulsync/pulsync/pkg/internal/base/parallel"
	"github.com/pulsync/pulsync/pkg/internal/source"
)

// Cache holds the parsed files of one source's last snapshot. It is safe for concurrent use.
type Cache struct {
	last atomic.Pointer[map[string]*parsedFile]
}

// parseFiles parses, on all cores, the files that the cache lacks. The entry of a template file is nil, because it depends on values.
func (l *loader) parseFiles(files []source.Document) []*parsedFile {
	// KeepManifests needs the YAML nodes, which are not cached.
	usesCache := l.Cache != nil && !l.KeepManifests
	var cached map[string]*parsedFile
	if usesCache && l.Cache.last.Load() != nil {
		cached = *l.Cache.last.Load()
	}
	parsed := make([]*parsedFile, len(files))
	caught := make([]*panics.Panic, len(files))
	parallel.Each(runtime.GOMAXPROCS(0), files, func(i int, file source.Document) {
		if f := cached[file.Origin()]; f != nil && bytes.Equal(f.Data, file.Data) {
			parsed[i] = f
		} else if !isTemplateFile(file) {
			caught[i] = panics.Catch(func() { parsed[i] = parseFile(file, l.KeepManifests) })
		}
	})
	// A host can recover from a panic only in the goroutine that it started, so the panic is raised again there.
	if p := cmp.Or(caught...); p != nil {
		panic(fmt.Sprintf("%v\n%s", p.Cause, p.Stack))
	}
	if usesCache && !l.Proposed {
		byOrigin := make(map[string]*parsedFile, len(files))
		for i, file := range files {
			byOrigin[file.Origin()] = parsed[i]
		}
		l.Cache.last.Store(&byOrigin)
	}
	return parsed
}
