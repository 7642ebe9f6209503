package computetest

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed/javacode"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
)

const (
	functionPath = "/admin/v3/functions/$T/ns/f"
	sinkPath     = "/admin/v3/sinks/$T/ns/k"
	sourcePath   = "/admin/v3/sources/$T/ns/s"
	packagePath  = "/admin/v3/packages/function/$T/ns/code/1"

	packageURL = "function://$T/ns/code@1"
	localJar   = "jar: {path: code.jar}, "
	localNar   = "archive: {path: code.jar}, "
	patience   = time.Minute
)

// bench is a source with code.jar in it, and the namespace $T/ns, whose workloads are deleted after the test.
type bench struct {
	*rig.Rig
	source *rig.Source
}

func newBench(t *testing.T) *bench { return benchOf(t, rig.Options{}) }

// benchOf does not make the test parallel: several deployments at once can stall the broker.
func benchOf(t *testing.T, options rig.Options) *bench {
	r := rig.With(t, options)
	r.Hand("PUT", "namespaces/$T/ns", "")
	t.Cleanup(func() {
		for _, path := range []string{sourcePath, functionPath, sinkPath} {
			r.Broker.Call(t, "DELETE", r.Expand(path), "")
		}
	})
	b := &bench{Rig: r, source: r.Source("compute")}
	b.build("one")
	return b
}

// build writes an edition of code.jar, and returns its path.
func (b *bench) build(edition string) string {
	path := filepath.Join(b.source.Dir, "code.jar")
	javacode.Write(b.T, b.Broker, path, edition)
	return path
}

// staging is the upload that goes before a function's update to an edition of code.jar.
func (b *bench) staging(edition string) string {
	return fmt.Sprintf("POST /admin/v3/packages/function/$T/ns/f/pulsync-%.8x", sha256.Sum256(javacode.Jar(b.T, b.Broker, edition)))
}

func function(fields string) rig.Manifest {
	return rig.Kind("PulsarFunction", `<<: {tenant: $T, namespace: ns, name: f, className: Shout, inputs: [$T/ns/in], output: $T/ns/out}, `+fields)
}

func sink(fields string) rig.Manifest {
	return rig.Kind("PulsarSink", `<<: {tenant: $T, namespace: ns, name: k, className: FileSink, inputs: [$T/ns/out]}, `+fields)
}

func source(fields string) rig.Manifest {
	return rig.Kind("PulsarSource", `<<: {tenant: $T, namespace: ns, name: s, className: Greeter, topicName: $T/ns/in}, `+fields)
}

func codePackage(fields string) rig.Manifest {
	return rig.Kind("PulsarPackage", `packageURL: "`+packageURL+`", `+fields)
}

// has demands one field of a live record.
func (b *bench) has(path, field, want string) {
	b.T.Helper()
	var record map[string]json.RawMessage
	b.must(json.Unmarshal([]byte(b.Hand("GET", path, "")), &record))
	if got := string(record[field]); got != want {
		b.T.Fatalf("%s of %s = %s, want %s", field, path, got, want)
	}
}

func (b *bench) must(err error) {
	b.T.Helper()
	if err != nil {
		b.T.Fatal(err)
	}
}

// fileServer serves the source's folder.
type fileServer struct {
	*httptest.Server
	downloads atomic.Int32
}

func (b *bench) serve() *fileServer {
	s := &fileServer{}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.downloads.Add(1)
		http.FileServer(http.Dir(b.source.Dir)).ServeHTTP(w, r)
	}))
	b.T.Cleanup(s.Close)
	return s
}

// answers sends "hi" to the function until it answers as wanted.
func (b *bench) answers(want string) {
	b.T.Helper()
	client := b.Client()
	reader, err := client.CreateReader(pulsar.ReaderOptions{Topic: b.Expand("$T/ns/out"), StartMessageID: pulsar.LatestMessageID()})
	b.must(err)
	defer reader.Close()
	producer, err := client.CreateProducer(pulsar.ProducerOptions{Topic: b.Expand("$T/ns/in"), Schema: pulsar.NewStringSchema(nil)})
	b.must(err)
	defer producer.Close()
	b.eventually(want, func() string {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_, _ = producer.Send(ctx, &pulsar.ProducerMessage{Value: "hi"})
		answer, err := reader.Next(ctx)
		if err != nil {
			return err.Error()
		}
		return string(answer.Payload())
	})
}

func (b *bench) eventually(want string, look func() string) {
	b.T.Helper()
	deadline := time.Now().Add(patience)
	for got := look(); got != want; got = look() {
		if time.Now().After(deadline) {
			b.T.Fatalf("got %q, want %q", got, want)
		}
		time.Sleep(100 * time.Millisecond)
	}
}
