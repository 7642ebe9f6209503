// Package review tells a forge what a source's commits did, and what its pull requests would do.
package review

import (
	"log/slog"
	"strings"

	"github.com/pulsync/pulsync/pkg/internal/base/diag"
	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/core/result"
	"github.com/pulsync/pulsync/pkg/internal/forge"
	"github.com/pulsync/pulsync/pkg/internal/reconcile"
	"github.com/pulsync/pulsync/pkg/internal/source/git"
)

// Reviewer serves one Git source. Its plans may overlap its applies.
type Reviewer struct {
	app        *reconcile.App
	source     config.Source
	repository *git.Repository
	forge      forge.Client
	log        *slog.Logger
	statuses   *outbox
}

// New returns a reviewer. It sends nothing yet.
func New(a *reconcile.App, source config.Source, repository *git.Repository, client forge.Client) *Reviewer {
	log := a.Log.With("source", source.Name)
	return &Reviewer{app: a, source: source, repository: repository, forge: client, log: log, statuses: &outbox{forge: client, log: log}}
}

func (r *Reviewer) context() string { return "pulsync/" + r.source.Name }

func (r *Reviewer) branchRef() string { return "refs/heads/" + r.source.Git.Branch }

// firstFault is the one cause that a status has room for.
func firstFault(o *result.Job) string {
	if o.Err != nil {
		return o.Err.Error()
	}
	if errs := o.Problems.Of(diag.Error); len(errs) > 0 {
		return errs[0].String()
	}
	for _, run := range o.Runs {
		for _, planned := range run.Resources {
			if failures := planned.Failures(); len(failures) > 0 {
				return planned.ID.String() + ": " + failures[0].Error()
			}
		}
	}
	return ""
}

func oneLine(parts ...string) string {
	return diag.Printable(strings.Join(strings.Fields(strings.Join(parts, " ")), " "))
}
