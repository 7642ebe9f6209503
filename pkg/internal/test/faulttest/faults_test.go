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

	"golang.org/x/sync/errgroup"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed"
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
	// A read that the plan needs is disturbed early, from the start, or late, only around the writes.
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
	return sent.Method + " " + r.Contract(strings.TrimPrefix(sent.Path, "/admin/v2/"))
}

// cell is one fault on one request.
type cell struct {
	request
	fault fault
}

func (c cell) String() string {
	if c.late {
		return fmt.Sprintf("%s on %s after the plan", c.fault.name, c.line)
	}
	return fmt.Sprintf("%s on %s", c.fault.name, c.line)
}

// harmless reports whether the run has all that it needs in spite of the fault. A write's read-back stands in for its reply.
func (c cell) harmless() bool {
	return c.fault.name == redirect || !c.isRead() && (c.fault.Forward || c.fault.Truncate)
}

// isTheBrokersOwn reports a reply that no client can know for a fault: it is how the broker says that a topic's policy is unset.
func (c cell) isTheBrokersOwn() bool {
	return c.fault.name == empty && c.isRead() && strings.Contains(c.line, "/max")
}

// inject arms the fault. Heal fails the test if the fault never struck.
func (c cell) inject(r *rig.Rig) (heal func()) {
	method, path, _ := strings.Cut(r.Expand(c.line), " ")
	f, path := c.fault.Fault, "/admin/v2/"+path
	f.Method, f.Path = method, "^"+regexp.QuoteMeta(path)+"$"
	if c.late {
		f.Skip = 1
	}
	if c.fault.name == redirect {
		second, err := proxy.Start(r.Broker.AdminURL)
		if err != nil {
			r.T.Fatal(err)
		}
		r.T.Cleanup(second.Close)
		f.Location = strings.TrimSuffix(second.URL()+path+"?"+c.query, "?")
	}
	struck := make(chan struct{}, 1)
	f.Before = func(proxy.Request) {
		select {
		case struck <- struct{}{}:
		default:
		}
	}
	remove := r.Proxy.Inject(f)
	return func() {
		if remove(); len(struck) == 0 {
			r.T.Errorf("%s never struck", c)
		}
	}
}

// product is every fault on every request.
func product(requests []request) []cell {
	var cells []cell
	for _, f := range faults() {
		for _, q := range requests {
			cells = append(cells, cell{q, f})
		}
	}
	return slices.DeleteFunc(cells, cell.isTheBrokersOwn)
}

// sample has every fault and every request at least once, and is the same each time.
func sample(requests []request) []cell {
	all, order := faults(), rand.New(rand.NewPCG(1, 1)).Perm(len(requests))
	cells := make([]cell, max(len(all), len(requests)))
	for i := range cells {
		cells[i] = cell{requests[order[i%len(order)]], all[i%len(all)]}
	}
	return slices.DeleteFunc(cells, cell.isTheBrokersOwn)
}

func sized(requests []request) []cell {
	if testbed.Soak() {
		return product(requests)
	}
	return sample(requests)
}

// atOnce runs subtests side by side. They mostly wait for retries, so -parallel, which counts cores, would be too few.
func atOnce[T fmt.Stringer](t *testing.T, limit int, cases []T, test func(*testing.T, T)) {
	var group errgroup.Group
	group.SetLimit(limit)
	for _, c := range cases {
		group.Go(func() error {
			t.Run(strings.ReplaceAll(c.String(), "/", "."), func(t *testing.T) { test(t, c) })
			return nil
		})
	}
	_ = group.Wait()
}
