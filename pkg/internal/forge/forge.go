// Package forge hides how each Git host proves and words its webhook deliveries, and how it takes statuses and comments.
package forge

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
)

// Forge reads the deliveries of one kind of Git host.
type Forge interface {
	// Verify reports whether the delivery proves that its sender knows secret.
	Verify(delivery Delivery, secret string) bool
	// Parse reads a verified delivery. An event of no interest is a Notice with only an ID.
	Parse(delivery Delivery) (Notice, error)
}

// Delivery is one webhook request, with its body exactly as it was sent.
type Delivery struct {
	Header http.Header
	Body   []byte
}

// Notice is the little that a delivery is trusted to say.
type Notice struct {
	// ID is the forge's id for the delivery. No signature covers it.
	ID string
	// Branches are the short names of the branches that were created or moved.
	Branches    []string
	PullRequest *PullRequestNotice
}

// PullRequestNotice is a delivery's word that a pull request was opened, or has a new head or target.
type PullRequestNotice struct {
	Number int
	// Target is the short name of the branch that it would be merged into.
	Target string
}

const defaultName = "github"

var forges = map[string]Forge{
	"github":               github{},
	"gitea":                gitea{},
	"gitlab":               gitlab{},
	"bitbucket-cloud":      bitbucketCloud{},
	"bitbucket-datacenter": bitbucketDataCenter{},
	"generic":              generic{},
}

// Named returns the forge that configuration names. No name means GitHub.
func Named(name string) (Forge, error) {
	forge, known := forges[cmp.Or(name, defaultName)]
	if !known {
		return nil, fmt.Errorf("unknown forge %q: set PULSYNC_FORGE to one of: %s",
			name, strings.Join(slices.Sorted(maps.Keys(forges)), ", "))
	}
	return forge, nil
}
