// Package review reports to a source's forge. It sets a status on each applied commit (apply.go), and comments on
// each pull request (plan.go) with the difference between the plans of its target branch and of its merge.
package review

import (
	"log/slog"

	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/forge"
	"github.com/pulsync/pulsync/pkg/internal/reconcile"
	"github.com/pulsync/pulsync/pkg/internal/source/git"
)

// Reviewer reports on one Git source. A call of Plan may overlap a call of Apply.
type Reviewer struct {
	app        *reconcile.App
	source     config.Source
	repository *git.Repository
	forge      forge.Client
	log        *slog.Logger
	statuses   *outbox
}

// New returns a reviewer. It sends no request.
func New(a *reconcile.App, source config.Source, repository *git.Repository, client forge.Client) *Reviewer {
	log := a.Log.With("source", source.Name)
	return &Reviewer{app: a, source: source, repository: repository, forge: client, log: log, statuses: &outbox{forge: client, log: log}}
}

// statusName is the name under which the forge lists the source's statuses.
func (r *Reviewer) statusName() string { return "pulsync/" + r.source.Name }

func (r *Reviewer) branchRef() string { return "refs/heads/" + r.source.Git.Branch }
