package load

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/source"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/workload"
)

func mustLoad(b *testing.B, snapshot *source.Snapshot, options Options) {
	b.Helper()
	options.Source.Connection, options.Config = "main", &config.Config{Connections: []config.Connection{{Name: "main"}}}
	if problems := Load(snapshot, options).Problems; len(problems) > 0 {
		b.Fatal(problems.Strings())
	}
}

func BenchmarkValidate(b *testing.B) {
	run := func(name string, files map[string]string) {
		b.Run(name, func(b *testing.B) {
			snapshot := snapshotOf(files)
			for b.Loop() {
				mustLoad(b, snapshot, Options{Offline: true})
			}
		})
	}
	for _, n := range []int{20, 200, 1000} {
		files, apart := workload.W("t", n).Files(), map[string]string{}
		for name, text := range files {
			for i, manifest := range strings.Split(text, "---\n") {
				apart[fmt.Sprint(i, "-", name)] = manifest
			}
		}
		run(fmt.Sprintf("W%d", n), files)
		run(fmt.Sprintf("W%d-file-per-manifest", n), apart)
		run(fmt.Sprintf("%d-topics-in-one-file", 10*n), workload.Workload{Tenant: "t", Namespaces: 1, Topics: 10 * n}.Files())
	}
}

func BenchmarkLoadAfterOneEdit(b *testing.B) {
	for _, n := range []int{20, 200} {
		b.Run(fmt.Sprintf("W%d", n), func(b *testing.B) {
			w, options := workload.W("t", n), Options{Cache: new(Cache)}
			this := snapshotOf(w.Files())
			w.TTLs[w.Topic(0, 0)] = 60
			next := snapshotOf(w.Files())
			mustLoad(b, this, options)
			for b.Loop() {
				this, next = next, this
				mustLoad(b, this, options)
			}
		})
	}
}
