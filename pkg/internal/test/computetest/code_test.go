package computetest

import (
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed/proxy"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
)

func TestAMessageCrossesSourceFunctionAndSink(t *testing.T) {
	b := newBench(t)
	file := filepath.Join(t.TempDir(), "last")
	b.source.Declare(
		sink(localNar+`configs: {file: "`+file+`"}`),
		source(localNar+"configs: {greeting: hello}"),
		function(`jar: {url: "`+packageURL+`"}, userConfig: {suffix: "!", size: 1}`),
		codePackage("fileURL: code.jar"),
	).Apply().Wrote("POST "+packagePath, "POST "+functionPath, "POST "+sinkPath, "POST "+sourcePath)
	b.eventually("HELLO! one", func() string {
		last, _ := os.ReadFile(file)
		return string(last)
	})
	if again := b.source.Apply().Wrote(); len(again.Managed) != 4 {
		t.Errorf("a second run sent %v, want one read of each", again.Managed.Strings())
	}
}

func TestNewCodeCausesOneUpdate(t *testing.T) {
	t.Run("path", func(t *testing.T) {
		b := newBench(t)
		b.source.Declare(function(localJar)).Push().Wrote("POST " + functionPath)
		b.answers("HI one")
		b.build("two")
		b.source.Push().Wrote(b.staging("two"), "PUT "+functionPath).Says("code.jar (sha256:")
		b.answers("HI two")

		run := b.source.Declare(function(localJar + `userConfig: {suffix: "?"}`)).Push().Wrote("PUT " + functionPath)
		if strings.Contains(run.Managed.Writes()[0].Body, `name="data"`) {
			t.Error("a change of configuration uploaded the code")
		}
		b.answers("HI? two")

		b.build("one")
		b.source.Push()
		b.build("two")
		b.source.Push().Wrote(b.staging("two"), "PUT "+functionPath)
	})
	t.Run("file URL", func(t *testing.T) {
		b := newBench(t)
		jar := `jar: {url: "file://` + b.build("one") + `"}, `
		b.source.Declare(function(jar)).Apply().Wrote("POST " + functionPath)
		b.source.Apply().Wrote()
		b.build("two")
		b.source.Apply().Wrote("PUT " + functionPath)
		b.answers("HI two")

		b.source.Declare(function(jar + "timeoutMs: 5000")).Apply().Wrote("PUT " + functionPath)
		b.source.Declare(function("timeoutMs: 6000")).Try().Fails("declare the code's url")
	})
	t.Run("package", func(t *testing.T) {
		b := benchOf(t, rig.Options{TenantAdmin: true})
		b.source.Declare(codePackage("fileURL: code.jar, syncPolicy: Always"), function(`jar: {url: "`+packageURL+`"}`)).Push()
		b.build("two")
		b.source.Push().Wrote("DELETE "+packagePath, "POST "+packagePath, "PUT "+functionPath)
		b.answers("HI two")
	})
	t.Run("revision", func(t *testing.T) {
		b := newBench(t)
		server := b.serve()
		b.source.Declare(function(`jar: {url: "` + server.URL + `/code.jar", revision: a}`)).Push()
		b.build("two")
		b.source.Apply().Wrote()
		b.source.Declare(function(`jar: {url: "` + server.URL + `/code.jar", revision: b}`)).Push().Wrote("PUT " + functionPath)
		b.answers("HI two")
	})
	t.Run("from a package to a path", func(t *testing.T) {
		b := newBench(t)
		b.source.Declare(codePackage("fileURL: code.jar"), function(`jar: {url: "`+packageURL+`"}`)).Push()
		b.build("two")
		b.source.Declare(codePackage("fileURL: code.jar"), function(localJar)).Push().Wrote(b.staging("two"), "PUT "+functionPath)
		b.answers("HI two")
	})
}

func TestAFunctionWaitsForItsPackagesNewContent(t *testing.T) {
	b := newBench(t)
	b.source.Declare(codePackage("fileURL: code.jar, syncPolicy: Always"), function(`jar: {url: "`+packageURL+`"}`)).Push()
	b.build("two")
	remove := b.Inject(proxy.Fault{Method: "DELETE", Path: packagePath, Status: 412})
	b.source.TryPush().Fails("does not hold its declared content").Wrote("DELETE " + packagePath)
	remove()
	b.source.Push().Wrote("DELETE "+packagePath, "POST "+packagePath, "PUT "+functionPath)
}

func TestOnlyAnExistingFunctionNeedsNoCode(t *testing.T) {
	b := newBench(t)
	b.source.Declare(function("")).Try().Fails("cannot be created without code; add spec.jar").Wrote()
	b.source.Declare(function(localJar)).Apply()
	b.source.Declare(function("")).Apply().Wrote()
	b.source.Declare(function("timeoutMs: 5000")).Apply().Wrote("PUT " + functionPath)
}

func TestFunctionsAreDeployedOneAtATime(t *testing.T) {
	b := newBench(t)
	var waiting atomic.Int32
	b.Inject(proxy.Fault{Method: "POST", Path: functionPath, Status: 400, Before: func(proxy.Request) {
		if waiting.Add(1) > 1 {
			t.Error("two deployments are in flight")
		}
		time.Sleep(100 * time.Millisecond)
		waiting.Add(-1)
	}})
	run := b.source.Declare(function(localJar+"name: f1"), function(localJar+"name: f2"), function(localJar+"name: f3")).Try()
	if len(run.Writes()) != 3 {
		t.Errorf("writes = %v, want one for each", run.Writes())
	}
}
