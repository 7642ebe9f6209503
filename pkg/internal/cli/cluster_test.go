package cli_test

import (
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
)

type clusterKey struct{}

// cluster is a script's rig, which a script without the cluster command does not get.
type cluster struct {
	t   testing.TB
	rig *rig.Rig
}

func rigOf(ts *testscript.TestScript) *rig.Rig {
	r := ts.Value(clusterKey{}).(*cluster).rig
	if r == nil {
		ts.Fatalf("run the cluster command first")
	}
	return r
}

// startCluster points pulsync at a new rig, whose tenant does not exist yet. $T names that tenant in the script and its files.
func startCluster(ts *testscript.TestScript, _ []string) {
	c := ts.Value(clusterKey{}).(*cluster)
	c.rig = rig.With(c.t, rig.Options{NoTenant: true})
	for _, setting := range append(c.rig.Env(), "T="+c.rig.Tenant) {
		name, value, _ := strings.Cut(setting, "=")
		ts.Setenv(name, value)
	}
	ts.Check(filepath.WalkDir(ts.MkAbs("."), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		return os.WriteFile(path, []byte(c.rig.Expand(ts.ReadFile(path))), 0o600)
	}))
}

// unreachable points pulsync at a loopback port that refuses connections, and names it $CLOSED.
// It is the near end of a connection, so that no other test's server can take it.
func unreachable(ts *testscript.TestScript, _ []string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	ts.Check(err)
	connection, err := net.Dial("tcp", listener.Addr().String())
	ts.Check(err)
	ts.Defer(func() { _, _ = connection.Close(), listener.Close() })
	address := connection.LocalAddr().String()
	ts.Setenv("CLOSED", address)
	ts.Setenv("PULSYNC_ADMIN_URL", "http://"+address)
}

// latency slows every admin request.
func latency(ts *testscript.TestScript, args []string) {
	duration, err := time.ParseDuration(args[0])
	ts.Check(err)
	rigOf(ts).Proxy.SetLatency(duration)
}

// wrote demands the admin writes since the last look, in any order, such as 'POST namespaces/$T/ns/retention'.
func wrote(ts *testscript.TestScript, want []string) {
	r := rigOf(ts)
	var got []string
	for _, write := range r.Proxy.Take().Writes().Strings() {
		got = append(got, r.Contract(strings.Replace(write, "/admin/v2/", "", 1)))
	}
	slices.Sort(got)
	if !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		ts.Fatalf("wrote %q, want %q", got, want)
	}
}

// forget drops the admin requests so far.
func forget(ts *testscript.TestScript, _ []string) { rigOf(ts).Proxy.Take() }

// holds demands the broker's reply to a GET below /admin/v2/.
func holds(ts *testscript.TestScript, args []string) { rigOf(ts).Holds(args[0], args[1]) }

// lacks demands a 404 for a GET below /admin/v2/.
func lacks(ts *testscript.TestScript, args []string) { rigOf(ts).Lacks(args[0]) }
