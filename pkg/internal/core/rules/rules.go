// Package rules checks declared resources and planned changes against the CEL rules in the trusted configuration.
package rules

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pulsync/pulsync/pkg/internal/base/diag"
	"github.com/pulsync/pulsync/pkg/internal/core/condition"
	"github.com/pulsync/pulsync/pkg/internal/core/plan"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
)

var language = condition.NewLanguage(map[string][]string{
	"resource": append(condition.ResourceFields(), "policies"),
	"change":   {"action", "policies", "impacts"},
}, "source", "connection")

var severities = map[string]diag.Severity{"": diag.Error, "fail": diag.Error, "warn": diag.Warning}

// Definition is a rule as the configuration states it. It has the fields of config.Rule, which converts to it.
type Definition struct {
	Name, Expression, When, Severity, Message string
}

// Rules are compiled rules.
type Rules []rule

type rule struct {
	Definition
	// when may be nil.
	when, expression *condition.Condition
}

// Compile compiles one list of rules. place returns the position of a field in that list, such as [0].when.
func Compile(definitions []Definition, place func(field string) diag.Place) (Rules, diag.List) {
	var rules Rules
	var problems diag.List
	for i, definition := range definitions {
		at := func(field string) diag.Place { return place(fmt.Sprintf("[%d].%s", i, field)) }
		compile := func(field, text string) *condition.Condition {
			compiled, err := language.Compile(text)
			if err != nil {
				problems.Add(diag.Error, at(field), err.Error(), "")
			}
			return compiled
		}
		r := rule{Definition: definition, expression: compile("expression", definition.Expression)}
		if definition.When != "" {
			r.when = compile("when", definition.When)
		}
		if severities[r.Severity] == "" {
			problems.Add(diag.Error, at("severity"), fmt.Sprintf("%q is not a severity", r.Severity), "write fail or warn")
		}
		if slices.ContainsFunc(rules, func(earlier rule) bool { return earlier.Name == r.Name }) {
			problems.Add(diag.Error, at("name"), fmt.Sprintf("two rules are named %q", r.Name), "rename one")
		}
		rules = append(rules, r)
	}
	if len(problems) > 0 {
		return nil, problems
	}
	return rules, nil
}

// Check evaluates the rules that do not use the change variable, and so need no plan, against a declared resource.
func (rules Rules) Check(source string, d *resource.Declared) diag.List {
	var problems diag.List
	for _, v := range rules.evaluate(false, func() view { return newView(source, d.Connection, plan.SubjectOf(d), d.Values) }) {
		problems.Add(v.Severity, d.At, d.ID.String()+" "+v.Message, "")
	}
	return problems
}

// Guard evaluates the rules that use the change variable against a resource's planned writes, and records violations in r.
func (rules Rules) Guard(source, connection string, r *plan.Resource) {
	if !r.Writes() {
		return
	}
	var failures []string
	for _, v := range rules.evaluate(true, func() view { return viewOfPlanned(source, connection, r) }) {
		if v.Severity == diag.Warning {
			r.Warn("the change " + v.Message)
		} else {
			failures = append(failures, v.Message)
		}
	}
	if len(failures) > 0 {
		r.Failure = errors.New("the change " + strings.Join(failures, "; and "))
	}
}

// evaluate runs either the rules that use the change variable or the others. It builds the view only if there is such a rule.
func (rules Rules) evaluate(usingChange bool, makeView func() view) diag.List {
	var violations diag.List
	var input view
	for _, r := range rules {
		if r.usesChange() != usingChange {
			continue
		}
		if input.variables == nil {
			input = makeView()
		}
		switch holds, err := r.holds(input.variables); {
		case err != nil:
			violations.Add(severities[r.Severity], diag.Place{}, fmt.Sprintf("cannot be checked against rule %q: %s", r.Name, input.explain(err)), "")
		case !holds:
			message := cmp.Or(r.Message, "it must meet "+r.Expression)
			violations.Add(severities[r.Severity], diag.Place{}, fmt.Sprintf("breaks rule %q: %s", r.Name, strings.Join(strings.Fields(message), " ")), "")
		}
	}
	return violations
}

func (r rule) usesChange() bool {
	return r.expression.Uses("change") || r.when != nil && r.when.Uses("change")
}

func (r rule) holds(variables map[string]any) (bool, error) {
	if r.when != nil {
		if applies, err := r.when.Holds(variables); err != nil || !applies {
			return true, err
		}
	}
	return r.expression.Holds(variables)
}
