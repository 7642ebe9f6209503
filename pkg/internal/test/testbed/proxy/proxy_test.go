package proxy_test

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/proxy"
)

const clusters = "/admin/v2/clusters"

// fixture is a proxy in front of the shared broker, and a tenant yet to be made.
type fixture struct {
	*proxy.Proxy
	broker                         *testbed.Broker
	tenant, tenantPath, tenantBody string
}

func newFixture(t *testing.T) fixture {
	t.Helper()
	b := testbed.Shared(t)
	p, err := proxy.Start(b.AdminURL)
	must.NoError(t, err)
	t.Cleanup(p.Close)
	tenant := testbed.Name("proxy")
	return fixture{p, b, tenant, "/admin/v2/tenants/" + tenant, `{"allowedClusters":["` + b.Cluster + `"]}`}
}

type outcome struct {
	status int
	header http.Header
	body   string
	err    error
}

// send uses a new connection each time, so that net/http repeats nothing.
func (f fixture) send(method, path, body string) outcome {
	request, err := http.NewRequest(method, f.URL()+path, strings.NewReader(body))
	if err != nil {
		return outcome{err: err}
	}
	request.Header.Set("Authorization", "Bearer "+f.broker.Token("admin"))
	request.Header.Set("Content-Type", "application/json")
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return outcome{err: err}
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	return outcome{response.StatusCode, response.Header, string(content), err}
}

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestLogsRequestsAsSent(t *testing.T) {
	f := newFixture(t)
	padded := f.tenantBody + strings.Repeat(" ", 100<<10)
	f.send("PUT", f.tenantPath, padded)
	f.send("DELETE", f.tenantPath+"?force=false", "")

	expect(t, "log", f.Take(), proxy.Log{
		{Method: "PUT", Path: f.tenantPath, Body: padded[:64<<10], Status: 204},
		{Method: "DELETE", Path: f.tenantPath, Query: "force=false", Status: 204},
	})
	expect(t, "log after Take", f.Take(), nil)
}

func TestKeepsEscapedPaths(t *testing.T) {
	f := newFixture(t)
	namespace := "/admin/v2/namespaces/" + f.tenant + "/ns"
	f.broker.MustCall(t, "PUT", f.tenantPath, f.tenantBody)
	f.broker.MustCall(t, "PUT", namespace, "")

	path := namespace + "/property/a%2Fb%3f%41/value"
	expect(t, "status", f.send("PUT", path, "").status, 204)
	expect(t, "log", f.Take().Strings(), []string{"PUT " + path})
	expect(t, "properties", f.broker.MustCall(t, "GET", namespace+"/properties", ""), `{"a/b?A":"value"}`)
}

func TestLogFilters(t *testing.T) {
	const schema = "/admin/v2/schemas/t/ns/topic"
	log := proxy.Log{
		{Method: "GET", Path: clusters},
		{Method: "HEAD", Path: clusters},
		{Method: "POST", Path: schema + "/compatibility"},
		{Method: "POST", Path: schema + "/version"},
		{Method: "POST", Path: schema + "/schema"},
		{Method: "POST", Path: "/admin/v2/tenants/version", Query: "a=b"},
	}
	expect(t, "reads", log.Reads(), log[:4])
	expect(t, "writes", log.Writes(), log[4:])
	expect(t, "under", log.Under("/tenants/").Strings(), []string{"POST /admin/v2/tenants/version?a=b"})
}

func TestFaultSkipsThenExpires(t *testing.T) {
	f := newFixture(t)
	f.Inject(proxy.Fault{Method: "PUT", Status: 500})
	f.Inject(proxy.Fault{Path: "/tenants", Status: 500})
	f.Inject(proxy.Fault{Method: "GET", Path: "clusters$", Skip: 1, Times: 2, Status: 503})
	var statuses []int
	for range 4 {
		statuses = append(statuses, f.send("GET", clusters, "").status)
	}
	expect(t, "statuses", statuses, []int{200, 503, 503, 200})
}

func TestFaultAnswersUntilRemoved(t *testing.T) {
	f := newFixture(t)
	remove := f.Inject(proxy.Fault{Status: 307, Location: "/elsewhere", ContentType: "text/html", Body: "<p>"})
	got := f.send("GET", clusters, "")
	expect(t, "status", got.status, 307)
	expect(t, "reply", []string{got.header.Get("Location"), got.header.Get("Content-Type"), got.body}, []string{"/elsewhere", "text/html", "<p>"})
	remove()
	expect(t, "status after remove", f.send("GET", clusters, "").status, 200)
}

func TestOnlyForwardedFaultsReachTheBroker(t *testing.T) {
	for name, tc := range map[string]struct {
		fault                      proxy.Fault
		clientStatus, tenantStatus int
	}{
		"refused":        {proxy.Fault{Status: 503}, 503, 404},
		"hung up":        {proxy.Fault{Hangup: true}, 0, 404},
		"reply replaced": {proxy.Fault{Forward: true, Status: 504}, 504, 200},
		"reply lost":     {proxy.Fault{Forward: true, Hangup: true}, 0, 200},
		"nothing to cut": {proxy.Fault{Truncate: true}, 0, 200},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.Inject(tc.fault)
			expect(t, "client's status", f.send("PUT", f.tenantPath, f.tenantBody).status, tc.clientStatus)
			expect(t, "log", f.Take(), proxy.Log{{Method: "PUT", Path: f.tenantPath, Body: f.tenantBody, Status: tc.clientStatus}})
			status, _ := f.broker.Call(t, "GET", f.tenantPath, "")
			expect(t, "tenant's status", status, tc.tenantStatus)
		})
	}
}

func TestTruncateCutsTheRealReply(t *testing.T) {
	f := newFixture(t)
	f.broker.MustCall(t, "PUT", f.tenantPath, f.tenantBody)
	whole := f.send("GET", f.tenantPath, "").body
	f.Inject(proxy.Fault{Truncate: true})
	got := f.send("GET", f.tenantPath, "")
	// The broker compresses, so half its bytes need not be half the text.
	if got.body == whole || !strings.HasPrefix(whole, got.body) {
		t.Errorf("body is %q, want a part of %q", got.body, whole)
	}
	if !errors.Is(got.err, io.ErrUnexpectedEOF) {
		t.Errorf("error is %v, want an unexpected EOF", got.err)
	}
}

func TestBeforeCanWinARace(t *testing.T) {
	f := newFixture(t)
	f.Inject(proxy.Fault{Times: 1, Before: func(r proxy.Request) { f.send(r.Method, r.Path, r.Body) }})
	expect(t, "status", f.send("PUT", f.tenantPath, f.tenantBody).status, 409)
}

func TestLatencyAndDelayAddUp(t *testing.T) {
	const pause = 100 * time.Millisecond
	f := newFixture(t)
	f.SetLatency(pause)
	f.Inject(proxy.Fault{Delay: pause})
	began := time.Now()
	expect(t, "status", f.send("GET", clusters, "").status, 200)
	if took := time.Since(began); took < 2*pause {
		t.Errorf("took %s, want at least %s", took, 2*pause)
	}
}

func TestOnlyConcurrentRequestsOverlap(t *testing.T) {
	f := newFixture(t)
	var overlaps atomic.Int32
	f.Inject(proxy.Fault{OnOverlap: func(proxy.Request) { overlaps.Add(1) }})
	f.send("GET", clusters, "")
	f.send("GET", clusters, "")
	expect(t, "overlaps of serial requests", overlaps.Load(), 0)

	var requests sync.WaitGroup
	requests.Go(func() { f.send("GET", clusters, "") })
	requests.Go(func() { f.send("GET", clusters, "") })
	requests.Wait()
	expect(t, "overlaps of concurrent requests", overlaps.Load(), 1)
}
