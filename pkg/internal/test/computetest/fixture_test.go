package computetest

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed/javacode"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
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
)

// fixture is a source with code.jar in it, and the namespace $T/ns, whose workloads are deleted after the test.
type fixture struct {
	*rig.Rig
	source *rig.Source
}

func newFixture(t *testing.T) *fixture { return newFixtureWith(t, rig.Options{}) }

// newFixtureWith does not make the test parallel: several deployments at once can stall the broker.
func newFixtureWith(t *testing.T, options rig.Options) *fixture {
	r := rig.With(t, options)
	r.ByHand("PUT", "namespaces/$T/ns", "")
	t.Cleanup(func() {
		for _, path := range []string{sourcePath, functionPath, sinkPath} {
			r.Broker.Call(t, "DELETE", r.Expand(path), "")
		}
	})
	f := &fixture{Rig: r, source: r.Source("compute")}
	f.build("one")
	return f
}

// build writes a version of code.jar, and returns its path.
func (f *fixture) build(version string) string {
	path := filepath.Join(f.source.Dir, "code.jar")
	javacode.Write(f.T, f.Broker, path, version)
	return path
}

// staging is the upload request that precedes a function's update to a version of code.jar.
func (f *fixture) staging(version string) string {
	return fmt.Sprintf("POST /admin/v3/packages/function/$T/ns/f/pulsync-%.8x", sha256.Sum256(javacode.Jar(f.T, f.Broker, version)))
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

// wantField checks one field of a live record.
func (f *fixture) wantField(path, field, want string) {
	f.T.Helper()
	var record map[string]json.RawMessage
	must.NoError(f.T, json.Unmarshal([]byte(f.ByHand("GET", path, "")), &record))
	if got := string(record[field]); got != want {
		f.T.Fatalf("%s of %s = %s, want %s", field, path, got, want)
	}
}

// fileServer serves the source's folder.
type fileServer struct {
	*httptest.Server
	downloads atomic.Int32
}

func (f *fixture) serve() *fileServer {
	s := &fileServer{}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.downloads.Add(1)
		http.FileServer(http.Dir(f.source.Dir)).ServeHTTP(w, r)
	}))
	f.T.Cleanup(s.Close)
	return s
}

// wantAnswer sends "hi" to the function until it answers as wanted.
func (f *fixture) wantAnswer(want string) {
	f.T.Helper()
	client := f.Client()
	reader, err := client.CreateReader(pulsar.ReaderOptions{Topic: f.Expand("$T/ns/out"), StartMessageID: pulsar.LatestMessageID()})
	must.NoError(f.T, err)
	defer reader.Close()
	producer, err := client.CreateProducer(pulsar.ProducerOptions{Topic: f.Expand("$T/ns/in"), Schema: pulsar.NewStringSchema(nil)})
	must.NoError(f.T, err)
	defer producer.Close()
	f.eventually(want, func() string {
		// This only limits one attempt: an instance that is restarting may never answer it.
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

// eventually waits until read returns want.
func (f *fixture) eventually(want string, read func() string) {
	f.T.Helper()
	must.EventuallyNoError(f.T, strconv.Quote(want), func() error {
		if got := read(); got != want {
			return fmt.Errorf("got %q", got)
		}
		return nil
	})
}
