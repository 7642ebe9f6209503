package load

import (
	"bytes"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/pulsync/pulsync/pkg/internal/base/panics"
	"github.com/pulsync/pulsync/pkg/internal/source"
)

// Cache holds the parsed files of one source's last snapshot. It is safe for concurrent use.
type Cache struct {
	last atomic.Pointer[map[string]*parsedFile]
}

func (c *Cache) find(file source.File) *parsedFile {
	if c == nil {
		return nil
	}
	if last := c.last.Load(); last != nil {
		if parsed := (*last)[file.Origin()]; parsed != nil && bytes.Equal(parsed.Data, file.Data) {
			return parsed
		}
	}
	return nil
}

func (c *Cache) replace(files []*parsedFile) {
	byOrigin := make(map[string]*parsedFile, len(files))
	for _, parsed := range files {
		if parsed != nil {
			byOrigin[parsed.Origin()] = parsed
		}
	}
	c.last.Store(&byOrigin)
}

// parseFiles parses on all cores what the cache lacks. It gives nil for a template, which depends on values.
func (l *loader) parseFiles(files []source.File) []*parsedFile {
	parsed := make([]*parsedFile, len(files))
	due := make(chan int, len(files))
	for i, file := range files {
		// Kept manifests need their nodes, which are not cached.
		if !l.KeepManifests {
			parsed[i] = l.Cache.find(file)
		}
		if parsed[i] == nil && !isTemplateFile(file) {
			due <- i
		}
	}
	close(due)
	var workers sync.WaitGroup
	var panicked atomic.Pointer[string]
	for range min(len(due), runtime.GOMAXPROCS(0)) {
		workers.Go(func() {
			// A host survives a panic only in the goroutine that it started.
			caught := panics.Catch(func() {
				for i := range due {
					parsed[i] = parseFile(files[i], l.KeepManifests)
				}
			})
			if caught != nil {
				panicked.Store(new(fmt.Sprintf("%v\n%s", caught.Cause, caught.Stack)))
			}
		})
	}
	workers.Wait()
	if cause := panicked.Load(); cause != nil {
		panic(*cause)
	}
	if l.Cache != nil && !l.Proposed && !l.KeepManifests {
		l.Cache.replace(parsed)
	}
	return parsed
}
