package admin

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pulsync/pulsync/pkg/internal/base/retry"
	"github.com/pulsync/pulsync/pkg/internal/config/credentials"
	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
)

var (
	read  = adminapi.Request{Method: http.MethodGet, Path: "/admin/v2/tenants"}
	write = adminapi.Request{Method: http.MethodPut, Path: "/admin/v2/tenants/a"}
)

type reply struct {
	after      time.Duration
	status     int
	retryAfter string
}

// scripted is a client whose replies come from a script, on synctest's fake clock.
type scripted struct {
	*Client
	t      *testing.T
	began  time.Time
	script func(n int) reply

	mu     sync.Mutex
	paths  []string
	sent   []time.Duration
	limits []int
}

func withScript(t *testing.T, limits Limits, script func(n int) reply, test func(t *testing.T, s *scripted)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		client, err := New("http://pulsar.invalid", &credentials.Credentials{Allow: func(string) error { return nil }}, limits)
		if err != nil {
			t.Fatal(err)
		}
		s := &scripted{Client: client, t: t, began: time.Now(), script: script}
		client.rest.HTTPClient.Transport.(*transport).RegisterProtocol("http", s)
		client.ObserveLimit(func(limit int) { s.limits = append(s.limits, limit) })
		test(t, s)
		if held := client.limiter.inFlight; held != 0 {
			t.Errorf("%d slots were not given back", held)
		}
	})
}

func (s *scripted) RoundTrip(request *http.Request) (*http.Response, error) {
	s.mu.Lock()
	r := s.script(len(s.sent))
	s.sent, s.paths = append(s.sent, time.Since(s.began)), append(s.paths, request.URL.Path)
	s.mu.Unlock()
	select {
	case <-request.Context().Done():
		return nil, request.Context().Err()
	case <-time.After(r.after):
		return &http.Response{StatusCode: r.status, Header: http.Header{"Retry-After": {r.retryAfter}}, Body: io.NopCloser(strings.NewReader("{}"))}, nil
	}
}

// sendAll queues the requests in order, waits for them, and fails the test if one fails.
func (s *scripted) sendAll(client *Client, requests ...adminapi.Request) {
	var group sync.WaitGroup
	for _, request := range requests {
		group.Go(func() {
			if _, err := client.Do(s.t.Context(), request); err != nil {
				s.t.Error(err)
			}
		})
		synctest.Wait()
	}
	group.Wait()
}

func times(count int, request adminapi.Request) []adminapi.Request {
	return slices.Repeat([]adminapi.Request{request}, count)
}

func taking(duration time.Duration) func(int) reply {
	return func(int) reply { return reply{after: duration, status: http.StatusOK} }
}

func firstReplies(count int, first reply) func(int) reply {
	return func(n int) reply {
		if n < count {
			return first
		}
		return reply{after: time.Millisecond, status: http.StatusOK}
	}
}

func want[T comparable](t *testing.T, what string, got []T, want ...T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func TestRequestsWaitInOrderAndOffTheClock(t *testing.T) {
	const long = requestTimeout - time.Second
	withScript(t, Limits{Concurrency: 1}, taking(long), func(t *testing.T, s *scripted) {
		s.Observe = func(_ string, _ int, took time.Duration) { want(t, "took", []time.Duration{took}, long) }
		var requests []adminapi.Request
		for i := range 4 {
			requests = append(requests, adminapi.Request{Method: http.MethodGet, Path: "/" + strconv.Itoa(i)})
		}
		s.sendAll(s.Client, requests...)
		want(t, "order", s.paths, "/0", "/1", "/2", "/3")
		want(t, "sent", s.sent, 0, long, 2*long, 3*long)
	})
}

func TestAWaveOfOverloadHalvesOnceAndRecoveryIsByOne(t *testing.T) {
	for name, first := range map[string]reply{
		"429": {after: time.Millisecond, status: 429}, "503": {after: time.Millisecond, status: 503}, "504": {after: time.Millisecond, status: 504},
		"time-out": {after: time.Hour},
	} {
		t.Run(name, func(t *testing.T) {
			withScript(t, Limits{Concurrency: 8}, firstReplies(8, first), func(t *testing.T, s *scripted) {
				s.sendAll(s.Client, times(8, read)...)
				want(t, "after 8 retries", s.limits, 8, 4, 5)
				s.sendAll(s.Client, times(50, read)...)
				want(t, "in the end", s.limits, 8, 4, 5, 6, 7, 8)
			})
		})
	}
}

func TestOtherFailuresLowerNothing(t *testing.T) {
	withScript(t, Limits{}, firstReplies(3, reply{status: 500}), func(t *testing.T, s *scripted) {
		s.sendAll(s.Client, read)
		want(t, "limits", s.limits, adminapi.DefaultConcurrency)
	})
	withScript(t, Limits{}, taking(time.Hour), func(t *testing.T, s *scripted) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := s.Do(ctx, read); err == nil {
			t.Error("the request outlived its context")
		}
		want(t, "limits", s.limits, adminapi.DefaultConcurrency)
	})
}

func TestWhatHoldsUpTheNextInLine(t *testing.T) {
	const took = time.Second
	for name, c := range map[string]struct {
		first reply
		pause time.Duration
	}{
		"not a backoff":  {reply{took, 503, ""}, 0},
		"a bare 429":     {reply{took, 429, ""}, firstRetryDelay},
		"seconds":        {reply{took, 503, "3"}, 3 * time.Second},
		"a date":         {reply{took, 429, "Sat, 01 Jan 2000 00:00:05 GMT"}, 4 * time.Second},
		"not for a day":  {reply{took, 429, "86400"}, maxRetryAfter},
		"not a nonsense": {reply{took, 503, "-5"}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			withScript(t, Limits{Concurrency: 1}, firstReplies(1, c.first), func(t *testing.T, s *scripted) {
				s.sendAll(s.Client, read, write)
				want(t, "order", s.paths, read.Path, write.Path, read.Path)
				want(t, "sent", s.sent[:2], 0, took+c.pause)
			})
		})
	}
}

func TestOnlySustainedSlownessLowersTheLimit(t *testing.T) {
	oneInThree := func(n int) reply {
		return taking([]time.Duration{3 * time.Second, time.Millisecond, time.Millisecond}[n%3])(n)
	}
	for name, c := range map[string]struct {
		request adminapi.Request
		script  func(int) reply
		limits  []int
	}{
		"a distant broker":   {read, taking(300 * time.Millisecond), []int{16}},
		"a cold start":       {read, firstReplies(16, reply{after: 3 * time.Second, status: 200}), []int{16}},
		"some slow reads":    {read, oneInThree, []int{16}},
		"heavy writes":       {write, taking(2 * time.Second), []int{16}},
		"package transfers":  {adminapi.Request{Method: http.MethodGet, Path: "/admin/v3/packages/function/a/b/c/1"}, taking(20 * time.Second), []int{16}},
		"all reads are slow": {read, taking(time.Second), []int{16, 8, 4}},
		"all writes are too": {write, taking(6 * time.Second), []int{16, 8, 4}},
	} {
		t.Run(name, func(t *testing.T) {
			withScript(t, Limits{}, c.script, func(t *testing.T, s *scripted) {
				s.sendAll(s.Client, times(200, c.request)...)
				want(t, "limits", slices.Compact(s.limits), c.limits...)
			})
		})
	}
}

func TestTheFenceRunsAfterEveryWait(t *testing.T) {
	for name, limits := range map[string]Limits{"a slot": {Concurrency: 1}, "the rate": {RequestsPerSecond: 1}} {
		t.Run(name, func(t *testing.T) {
			withScript(t, limits, taking(time.Second), func(t *testing.T, s *scripted) {
				var fencedAt []time.Duration
				fenced := s.Fenced(func(context.Context) error {
					s.mu.Lock()
					defer s.mu.Unlock()
					fencedAt = append(fencedAt, time.Since(s.began))
					return nil
				})
				go s.sendAll(s.Client, read)
				time.Sleep(time.Millisecond)
				s.sendAll(fenced, write, write)
				want(t, "sent", s.sent, 0, time.Second, 2*time.Second)
				want(t, "fenced", fencedAt, time.Second, 2*time.Second)
			})
		})
	}
}

func TestAWaitEndsWithItsContextAndNothingHasLanded(t *testing.T) {
	for name, limits := range map[string]Limits{"a slot": {Concurrency: 1}, "the rate": {RequestsPerSecond: 1}} {
		t.Run(name, func(t *testing.T) {
			withScript(t, limits, taking(time.Second), func(t *testing.T, s *scripted) {
				go s.sendAll(s.Client, read)
				time.Sleep(time.Millisecond)
				ctx, cancel := context.WithDeadline(t.Context(), s.began.Add(time.Second/2))
				defer cancel()
				if _, err := s.Do(ctx, write); !retry.IsTransient(err) || adminapi.MayHaveLanded(err) || time.Since(s.began) != time.Second/2 {
					t.Errorf("after %s: %#v", time.Since(s.began), err)
				}
				s.sendAll(s.Client, read)
				want(t, "sent", s.sent, 0, time.Second)
			})
		})
	}
}

func TestAWriteThatEndsAtTheFenceHasNotLanded(t *testing.T) {
	for _, verdict := range []error{errors.New("the lock is lost"), nil} {
		synctest.Test(t, func(t *testing.T) {
			client, err := New("http://pulsar.invalid", &credentials.Credentials{Allow: func(string) error { return nil }}, Limits{})
			if err != nil {
				t.Fatal(err)
			}
			client.rest.HTTPClient.Transport.(*transport).DialContext = func(context.Context, string, string) (net.Conn, error) { return nil, context.Canceled }
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			_, err = client.Fenced(func(context.Context) error { cancel(); return verdict }).Do(ctx, write)
			if !retry.IsTransient(err) || adminapi.MayHaveLanded(err) || client.limiter.inFlight != 0 {
				t.Errorf("%d in flight after %#v", client.limiter.inFlight, err)
			}
		})
	}
}
