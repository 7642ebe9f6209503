package reconcile

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pulsync/pulsync/pkg/internal/base/diag"
	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/core/plan"
	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/core/rules"
	"github.com/pulsync/pulsync/pkg/internal/core/selector"
	"github.com/pulsync/pulsync/pkg/internal/source"
	"github.com/pulsync/pulsync/pkg/internal/source/load"
)

// guardrails are what narrows and bounds one job.
type guardrails struct {
	source    config.Source
	selectors []func(resource.Subject) bool
	rules     rules.Rules
	// assigns is selects by the source's configured selectors alone, without those that narrow a single run.
	assigns func(resource.Subject) bool
}

// CheckGuardrails compiles every configured selector and rule, so that a fault shows at start-up.
func (a *App) CheckGuardrails() error {
	var problems diag.List
	for _, settings := range append([]config.Source{{}}, a.Config.Sources...) {
		_, found := a.compile(Job{Source: settings})
		problems = append(problems, found...)
	}
	return asError(problems)
}

func asError(problems diag.List) error {
	if len(problems) == 0 {
		return nil
	}
	return errors.New(strings.Join(problems.Sorted().Strings(), "\n"))
}

func (a *App) compile(job Job) (*guardrails, diag.List) {
	settings := job.Source
	index := slices.IndexFunc(a.Config.Sources, func(s config.Source) bool { return s.Name == settings.Name })
	place := func(field string) diag.Place {
		if index < 0 {
			return diag.Place{Field: field}
		}
		return a.Config.Place(fmt.Sprintf("sources[%d].%s", index, field))
	}
	common, problems := compileRules(a.Config.Rules, func(field string) diag.Place { return a.Config.Place("rules" + field) })
	own, ownProblems := compileRules(settings.Rules, func(field string) diag.Place { return place("rules" + field) })
	problems = append(problems, ownProblems...)
	g := &guardrails{source: settings, rules: slices.Concat(common, own)}

	narrow := func(texts []string, match string, at func(index int) diag.Place) {
		parsed, err := selector.Parse(texts, match)
		if err != nil {
			fault, _ := errors.AsType[selector.Error](err)
			problems.Add(diag.Error, at(fault.Index), err.Error(), "")
			return
		}
		g.selectors = append(g.selectors, parsed.Selects)
	}
	narrow(settings.Selectors, settings.SelectorMatch, func(index int) diag.Place {
		if index < 0 {
			return place("selectorMatch")
		}
		return place(fmt.Sprintf("selectors[%d]", index))
	})
	g.assigns = (&guardrails{selectors: g.selectors}).selects
	if a.Config.Selector != "" {
		narrow([]string{a.Config.Selector}, "", func(int) diag.Place { return diag.Place{Field: "PULSYNC_SELECTOR"} })
	}
	if job.Request.Selects != nil {
		g.selectors = append(g.selectors, job.Request.Selects)
	}

	kinds := policy.ManifestKinds()
	for i, kind := range settings.Scope.Kinds {
		if !slices.Contains(kinds, kind) {
			problems.Add(diag.Error, place(fmt.Sprintf("scope.kinds[%d]", i)), fmt.Sprintf("%q is not a kind of resource", kind), diag.Suggest(kind, kinds))
		}
	}
	return g, problems
}

func compileRules(configured []config.Rule, place func(field string) diag.Place) (rules.Rules, diag.List) {
	definitions := make([]rules.Definition, len(configured))
	for i, rule := range configured {
		definitions[i] = rules.Definition(rule)
	}
	return rules.Compile(definitions, place)
}

func (a *App) guardrails(job Job) (*guardrails, error) {
	g, problems := a.compile(job)
	return g, asError(problems)
}

func (g *guardrails) selects(subject resource.Subject) bool {
	return !slices.ContainsFunc(g.selectors, func(selects func(resource.Subject) bool) bool { return !selects(subject) })
}

// touches also keeps a run away from claims that date from a wider scope.
func (g *guardrails) touches(subject resource.Subject) bool {
	return g.source.Scope.Has(subject.Kind, subject.ID.Tenant()) && g.selects(subject)
}

// statesScopeOf reports whether configuration gives the source a resource in so many words: by its tenant, or a cluster-wide one by its kind.
func (g *guardrails) statesScopeOf(subject resource.Subject) bool {
	scope, tenant := g.source.Scope, subject.ID.Tenant()
	return scope.Lists(subject.Kind, tenant) && scope.Has(subject.Kind, tenant)
}

func (g *guardrails) load(snapshot *source.Snapshot, options load.Options) *load.Result {
	options.Selects = func(d *resource.Declared) bool { return g.selects(plan.SubjectOf(d)) }
	options.Check = func(d *resource.Declared) diag.List { return g.rules.Check(g.source.Name, d) }
	return load.Load(snapshot, options)
}

// guard puts the rules before whatever else the job guards with.
func (g *guardrails) guard(connection string, next func(*plan.Resource)) func(*plan.Resource) {
	return func(r *plan.Resource) {
		g.rules.Guard(g.source.Name, connection, r)
		if next != nil {
			next(r)
		}
	}
}

// inScope drops the configured connections that the source may not contact.
func (r *running) inScope(connections []config.Connection) []config.Connection {
	return slices.DeleteFunc(slices.Clone(connections), func(c config.Connection) bool { return !r.job.Source.Scope.HasConnection(c.Name) })
}
