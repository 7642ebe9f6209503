package adminapi

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"testing"
)

// canned answers every request with one body, and counts them.
type canned struct {
	body     string
	requests int
}

func (c *canned) Do(context.Context, Request) ([]byte, error) {
	c.requests++
	return []byte(c.body), nil
}

func TestErrorsAreClassified(t *testing.T) {
	type classes struct{ absent, unserved, forbidden, unauthenticated bool }
	for reason, c := range map[string]struct {
		err  Error
		want classes
	}{
		"the broker's own 404":        {Error{Status: 404, FromBroker: true}, classes{absent: true}},
		"a proxy's or a route's 404":  {Error{Status: 404}, classes{unserved: true}},
		"a method that is not served": {Error{Status: 405}, classes{unserved: true}},
		"a missing privilege":         {Error{Status: 401}, classes{forbidden: true}},
		"a refused token":             {Error{Status: 401, Unrouted: true}, classes{forbidden: true, unauthenticated: true}},
		"no reply":                    {Error{}, classes{}},
	} {
		err := fmt.Errorf("wrapped: %w", &c.err)
		if got := (classes{IsAbsent(err), IsUnserved(err), IsForbidden(err), IsUnauthenticated(err)}); got != c.want {
			t.Errorf("%s: got %+v, want %+v", reason, got, c.want)
		}
	}
}

func TestEscapeGivesOneUnambiguousSegment(t *testing.T) {
	for segment, want := range map[string]string{"a.b": "a.b", "..": "%2E%2E", "a/b c+d": "a%2Fb%20c%2Bd"} {
		if got := Escape(segment); got != want {
			t.Errorf("%q: got %q, want %q", segment, got, want)
		}
	}
}

func TestGetRefusesWhatABrokerWouldNotSend(t *testing.T) {
	for body, bad := range map[string]bool{`["a"]`: false, "": true, "null": true, "<html>": true, "{}": true} {
		if _, err := Get[[]string](t.Context(), &canned{body: body}, "/a", nil); errors.Is(err, ErrBadReply) != bad {
			t.Errorf("%q: got %v", body, err)
		}
	}
}

func TestACacheSendsEachGetOnceAndEveryWrite(t *testing.T) {
	for method, want := range map[string]int{http.MethodGet: 2, http.MethodPost: 3} {
		client := &canned{}
		cache := NewCache(client)
		for _, path := range []string{"/a", "/b", "/a"} {
			_, _ = cache.Do(t.Context(), Request{Method: method, Path: path})
		}
		if client.requests != want {
			t.Errorf("%s: %d requests, want %d", method, client.requests, want)
		}
	}
}

func TestWhichBrokersAreOld(t *testing.T) {
	for version, want := range map[string]bool{"3.0.17": true, "4.0.6": true, "4.0.7": false, "4.0.10": false, "5.0.0-M1": false} {
		if got, err := IsOldBroker(t.Context(), &canned{body: version}); got != want || err != nil {
			t.Errorf("%s: got %t, %v", version, got, err)
		}
	}
}
