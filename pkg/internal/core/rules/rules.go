// Package rules holds resources and their changes to the rules of trusted configuration.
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

// Compile checks one list of rules. Place locates a field in it, such as [0].when.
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
		if !slices.Contains([]string{"", "fail", "warn"}, r.Severity) {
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

// Check judges a declaration by the rules that need no plan.
func (rules Rules) Check(source string, d *resource.Declared) diag.List {
	var problems diag.List
	for _, v := range rules.judge(false, func() view { return viewOfDeclared(source, d) }) {
		problems.Add(v.severity, d.At, d.ID.String()+" "+v.text, "")
	}
	return problems
}

// Guard judges a resource's writes by the rules that use change.
func (rules Rules) Guard(source, connection string, r *plan.Resource) {
	if !r.Writes() {
		return
	}
	var failures []string
	for _, v := range rules.judge(true, func() view { return viewOfPlanned(source, connection, r) }) {
		if v.severity == diag.Warning {
			r.Warn("the change " + v.text)
		} else {
			failures = append(failures, v.text)
		}
	}
	if len(failures) > 0 {
		r.Failure = errors.New("the change " + strings.Join(failures, "; and "))
	}
}

type violation struct {
	severity diag.Severity
	text     string
}

func (rules Rules) judge(overChange bool, look func() view) []violation {
	var violations []violation
	var seen view
	for _, r := range rules {
		if r.usesChange() != overChange {
			continue
		}
		if seen.variables == nil {
			seen = look()
		}
		severity := diag.Error
		if r.Severity == "warn" {
			severity = diag.Warning
		}
		switch holds, err := r.holds(seen.variables); {
		case err != nil:
			violations = append(violations, violation{severity, fmt.Sprintf("cannot be checked against rule %q: %s", r.Name, seen.explain(err))})
		case !holds:
			message := cmp.Or(r.Message, "it must meet "+r.Expression)
			violations = append(violations, violation{severity, fmt.Sprintf("breaks rule %q: %s", r.Name, strings.Join(strings.Fields(message), " "))})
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
