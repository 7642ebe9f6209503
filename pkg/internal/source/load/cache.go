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
	uncached := make(chan int, len(files))
	for i, file := range files {
		if f := cached[file.Origin()]; f != nil && bytes.Equal(f.Data, file.Data) {
			parsed[i] = f
		} else if !isTemplateFile(file) {
			uncached <- i
		}
	}
	close(uncached)
	// Each worker takes many files, because a new goroutine would have to grow its stack for the parser again.
	caught := make([]*panics.Panic, min(len(uncached), runtime.GOMAXPROCS(0)))
	parallel.Each(len(caught), caught, func(worker int, _ *panics.Panic) {
		caught[worker] = panics.Catch(func() {
			for i := range uncached {
				parsed[i] = parseFile(files[i], l.KeepManifests)
			}
		})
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
