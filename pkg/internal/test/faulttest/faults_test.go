package faulttest

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pulsync/pulsync/pkg/internal/base/parallel"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/proxy"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
)

// fault is one way for a request to go wrong, at every attempt.
type fault struct {
	name string
	proxy.Fault
}

const (
	empty    = "200 without a body"
	timeOut  = "time-out"
	redirect = "307"
)

func faults() []fault {
	all := []fault{
		{"401", proxy.Fault{Status: http.StatusUnauthorized}},
		{"403", proxy.Fault{Status: http.StatusForbidden}},
		{"404 in HTML", proxy.Fault{Status: http.StatusNotFound, ContentType: "text/html", Body: "<title>Topic not found</title>"}},
		{"404 in JSON", proxy.Fault{Status: http.StatusNotFound, Body: `{"message":"a route for this namespace does not exist"}`}},
		{"404 in text", proxy.Fault{Status: http.StatusNotFound, ContentType: "text/plain", Body: "upstream cluster not found"}},
		{"409", proxy.Fault{Status: http.StatusConflict}},
		{"429", proxy.Fault{Status: http.StatusTooManyRequests}},
		{"500", proxy.Fault{Status: http.StatusInternalServerError}},
		{"503", proxy.Fault{Status: http.StatusServiceUnavailable}},
		{"200 in HTML", proxy.Fault{ContentType: "text/html", Body: "<html>Sign in</html>"}},
		{empty, proxy.Fault{Status: http.StatusOK}},
		{"no reply", proxy.Fault{Hangup: true}},
		{"cut-off reply", proxy.Fault{Truncate: true}},
		{"lost reply", proxy.Fault{Forward: true, Status: http.StatusBadGateway}},
		{redirect, proxy.Fault{Status: http.StatusTemporaryRedirect}},
	}
	if testbed.Soak() {
		all = append(all, fault{timeOut, proxy.Fault{Delay: time.Hour}})
	}
	return all
}

// request is one of a run's distinct requests, such as "GET tenants/$T".
type request struct {
	line, query string
	// A read that the plan needs is sent again around the writes. early disturbs it from the start, and late only after the plan.
	early, late bool
}

func (q request) isRead() bool { return strings.HasPrefix(q.line, "GET ") }

// distinct lists a log's requests once each, sorted.
func distinct(r *rig.Rig, log proxy.Log) []request {
	var requests []request
	for _, sent := range log {
		requests = append(requests, request{line: lineOf(r, sent), query: sent.Query})
	}
	slices.SortFunc(requests, func(a, b request) int { return strings.Compare(a.line, b.line) })
	return slices.Compact(requests)
}

func lineOf(r *rig.Rig, sent proxy.Request) string {
	return sent.Method + " " + r.Abbreviate(strings.TrimPrefix(sent.Path, "/admin/v2/"))
}

// injection is one fault on one request.
type injection struct {
	request
	fault fault
}

func (c injection) String() string {
	if c.late {
		return fmt.Sprintf("%s on %s after the plan", c.fault.name, c.line)
	}
	return fmt.Sprintf("%s on %s", c.fault.name, c.line)
}

// harmless reports whether the run has all that it needs in spite of the fault. If a write's reply is lost, its read-back confirms it.
func (c injection) harmless() bool {
	return c.fault.name == redirect || !c.isRead() && (c.fault.Forward || c.fault.Truncate)
}

// looksLikeUnset reports whether no client could recognise the fault, because an empty 200 is how the broker says that a topic's policy is unset.
func (c injection) looksLikeUnset() bool {
	return c.fault.name == empty && c.isRead() && strings.Contains(c.line, "/max")
}

// inject arms the fault. stopFault fails the test if no request met the fault.
func (c injection) inject(r *rig.Rig) (stopFault func()) {
	method, path, _ := strings.Cut(r.Expand(c.line), " ")
	f, path := c.fault.Fault, "/admin/v2/"+path
	f.Method, f.Path = method, "^"+regexp.QuoteMeta(path)+"$"
	if c.late {
		f.Skip = 1
	}
	if c.fault.name == redirect {
		second, err := proxy.Start(r.Broker.AdminURL)
		must.NoError(r.T, err)
		r.T.Cleanup(second.Close)
		f.Location = strings.TrimSuffix(second.URL()+path+"?"+c.query, "?")
	}
	fired := make(chan struct{}, 1)
	f.Before = func(proxy.Request) {
		select {
		case fired <- struct{}{}:
		default:
		}
	}
	remove := r.Proxy.Inject(f)
	return func() {
		if remove(); len(fired) == 0 {
			r.T.Errorf("%s never struck", c)
		}
	}
}

// product is every fault on every request.
func product(requests []request) []injection {
	var injections []injection
	for _, f := range faults() {
		for _, q := range requests {
			injections = append(injections, injection{q, f})
		}
	}
	return slices.DeleteFunc(injections, injection.looksLikeUnset)
}

// sample has every fault and every request at least once, and is the same each time.
func sample(requests []request) []injection {
	all, order := faults(), rand.New(rand.NewPCG(1, 1)).Perm(len(requests))
	injections := make([]injection, max(len(all), len(requests)))
	for i := range injections {
		injections[i] = injection{requests[order[i%len(order)]], all[i%len(all)]}
	}
	return slices.DeleteFunc(injections, injection.looksLikeUnset)
}

func injectionsFor(requests []request) []injection {
	if testbed.Soak() {
		return product(requests)
	}
	return sample(requests)
}

// runSubtests runs subtests in parallel. They mostly wait for retries, so -parallel, which counts cores, would allow too few.
func runSubtests[T fmt.Stringer](t *testing.T, limit int, cases []T, test func(*testing.T, T)) {
	parallel.Each(limit, cases, func(_ int, c T) {
		t.Run(strings.ReplaceAll(c.String(), "/", "."), func(t *testing.T) { test(t, c) })
	})
}
