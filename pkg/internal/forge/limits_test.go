package forge

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/config"
)

// sentStatus returns the fields of the one request that sets the status.
func sentStatus(t *testing.T, forge string, status Status) map[string]string {
	t.Helper()
	sent := make(chan map[string]string, 2)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var fields map[string]string
		if err := json.NewDecoder(r.Body).Decode(&fields); err != nil {
			t.Error(err)
		}
		sent <- fields
	}))
	defer server.Close()
	client := mustClient(t, config.Git{Forge: forge, URL: server.URL + "/o/r.git", ForgeURL: server.URL, ForgeToken: testToken})
	if err := client.SetStatus(t.Context(), "abc", status); err != nil || len(sent) != 1 {
		t.Fatalf("%s: %d requests, %v", forge, len(sent), err)
	}
	return <-sent
}

func TestLengthLimits(t *testing.T) {
	long := strings.Repeat("a", 2000)
	for forge, want := range map[string]struct {
		status  map[string]int
		comment int
	}{
		"github":               {map[string]int{"context": 255, "description": 140}, 65536},
		"gitea":                {map[string]int{"context": 255, "description": 255}, 65536},
		"gitlab":               {map[string]int{"name": 255, "description": 255}, 1_000_000},
		"bitbucket-cloud":      {map[string]int{"key": 40, "name": 255, "description": 255}, 32767},
		"bitbucket-datacenter": {map[string]int{"key": 255, "parent": 255, "name": 255, "description": 255}, 32767},
	} {
		sent := sentStatus(t, forge, Status{Context: long, State: Success, Description: long})
		for field, limit := range want.status {
			if len(sent[field]) != limit {
				t.Errorf("%s: %s has %d bytes, want %d", forge, field, len(sent[field]), limit)
			}
		}
		client := scriptedClient(t, forge)
		if got := client.CommentLimit(); got != want.comment {
			t.Errorf("%s: a comment may have %d bytes, want %d", forge, got, want.comment)
		}
		if err := client.Comment(t.Context(), 7, "a", strings.Repeat("a", want.comment+1)); err == nil {
			t.Errorf("%s: took a comment beyond the limit", forge)
		}
	}
}

func TestStates(t *testing.T) {
	for forge, want := range map[string][3]string{
		"github":               {"pending", "success", "failure"},
		"gitea":                {"pending", "success", "failure"},
		"gitlab":               {"pending", "success", "failed"},
		"bitbucket-cloud":      {"INPROGRESS", "SUCCESSFUL", "FAILED"},
		"bitbucket-datacenter": {"INPROGRESS", "SUCCESSFUL", "FAILED"},
	} {
		for i, state := range []State{Pending, Success, Failure} {
			if got := sentStatus(t, forge, Status{State: state})["state"]; got != want[i] {
				t.Errorf("%s: %s is %q, want %q", forge, state, got, want[i])
			}
		}
	}
}

func TestStatusNamesOnlyABranch(t *testing.T) {
	for _, c := range []struct{ forge, field, ref, want string }{
		{"gitlab", "ref", "refs/heads/a/b", "a/b"},
		{"gitlab", "ref", "refs/merge-requests/7/head", ""},
		{"gitlab", "ref", "refs/heads/", ""},
		{"bitbucket-cloud", "refname", "refs/heads/a/b", "a/b"},
		{"bitbucket-datacenter", "ref", "refs/heads/a/b", "refs/heads/a/b"},
		{"bitbucket-datacenter", "ref", "refs/pull-requests/7/from", ""},
	} {
		got, sent := sentStatus(t, c.forge, Status{State: Success, Ref: c.ref})[c.field]
		if got != c.want || sent != (c.want != "") {
			t.Errorf("%+v: got %q, sent %t", c, got, sent)
		}
	}
}
