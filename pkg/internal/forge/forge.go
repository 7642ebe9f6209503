// Package forge talks to Git hosts such as GitHub and GitLab. A Forge verifies and parses their webhook deliveries, and a Client sets commit statuses
// and writes pull request comments.
package forge

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
)

// Forge describes one kind of Git host. Each has a file of its own.
type Forge struct {
	// Verify reports whether the delivery proves that its sender knows secret.
	Verify func(delivery Delivery, secret string) bool
	// idHeaders give a delivery's id, and eventHeaders the name of its event. In each list, the first header that is set counts.
	idHeaders, eventHeaders []string
	// events has a reader for each relevant event, by name.
	events eventReaders

	// defaultAddress derives the API's address from the Git URL. Root is the configured API root, or empty.
	defaultAddress func(r remote, root string) address
	// open is nil for a forge without an API.
	open func(a *api, at address) repository
	// scopes describes the permissions that the token needs, for error messages.
	scopes string
	// allowsBasic means that a token of the form user:password is sent with basic authentication.
	allowsBasic bool
	// commentLimit is the maximum size of a comment in bytes.
	commentLimit int
}

// Delivery is one webhook request, with its body exactly as it was sent.
type Delivery struct {
	Header http.Header
	Body   []byte
}

// Notice is what pulsync takes from a delivery. Everything else is read from the repository or the API.
type Notice struct {
	// ID is the forge's id for the delivery. No signature covers it.
	ID string
	// Branches are the short names of the branches that were created or moved.
	Branches    []string
	PullRequest *PullRequestNotice
}

// PullRequestNotice says that a pull request was opened, or has a new head or target.
type PullRequestNotice struct {
	Number int
	// Target is the short name of the branch that it would be merged into.
	Target string
}

var forges = map[string]*Forge{
	"github":               github,
	"gitea":                gitea,
	"gitlab":               gitlab,
	"bitbucket-cloud":      bitbucketCloud,
	"bitbucket-datacenter": bitbucketDataCenter,
	"generic":              generic,
}

// Named returns the forge with a configured name. The default is GitHub.
func Named(name string) (*Forge, error) {
	forge, known := forges[cmp.Or(name, "github")]
	if !known {
		return nil, fmt.Errorf("unknown forge %q: set PULSYNC_FORGE to one of: %s",
			name, strings.Join(slices.Sorted(maps.Keys(forges)), ", "))
	}
	return forge, nil
}
