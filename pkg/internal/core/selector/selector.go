// Package selector selects resources by their manifests. A selector is a Kubernetes label selector, a list of conditions in Jikkou's
// syntax, or a CEL expression.
package selector

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/pulsync/pulsync/pkg/internal/core/condition"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
)

// truth is three-valued logic. The values are ordered so that min is "and", max is "or" and negation is "not".
type truth int

const (
	no      truth = -1
	unknown truth = 0
	yes     truth = 1
)

func truthOf(holds bool) truth {
	if holds {
		return yes
	}
	return no
}

// A term is one parsed condition.
type term func(resource.Subject) truth

// Selector is a list of conditions, and how many of them must hold.
type Selector struct {
	match string
	terms []term
}

// Error is a mistake in the selector at Index, or in the match argument if Index is -1.
type Error struct {
	Index int
	error
}

// Parse parses selectors. match is all, any or none in any letter case, and empty means all. The error is always an Error.
func Parse(texts []string, match string) (*Selector, error) {
	s := &Selector{match: strings.ToLower(cmp.Or(match, "all"))}
	switch {
	case s.match != "all" && s.match != "any" && s.match != "none":
		return nil, Error{-1, fmt.Errorf("%q is not a way to match; use one of all, any, none", match)}
	case s.match != "all" && len(texts) == 0:
		return nil, Error{-1, errors.New("it has no selectors to combine; give some beside it, or remove it")}
	}
	for i, text := range texts {
		terms, err := parse(strings.TrimSpace(text))
		if err != nil {
			return nil, Error{i, fmt.Errorf("%q: %w", text, err)}
		}
		s.terms = append(s.terms, terms...)
	}
	return s, nil
}

// Selects reports whether a resource is known to match.
func (s *Selector) Selects(subject resource.Subject) bool {
	every, some := yes, no
	for _, holds := range s.terms {
		answer := holds(subject)
		every, some = min(every, answer), max(some, answer)
	}
	switch s.match {
	case "any":
		return some == yes
	case "none":
		return some == no
	}
	return every == yes
}

var (
	prefixed        = regexp.MustCompile(`(?s)^(\w+)\s*:(.*)$`)
	leadingOperator = regexp.MustCompile(`^[^\s,=!()]+\s+([A-Za-z]+)`)
	expressions     = condition.NewLanguage(map[string][]string{"resource": condition.ResourceFields()})
)

func parse(text string) ([]term, error) {
	if text == "" {
		return nil, errors.New("it is empty; write a condition such as team=a, or leave the selector out")
	}
	if parts := prefixed.FindStringSubmatch(text); parts != nil {
		switch prefix, rest := parts[1], parts[2]; prefix {
		case "expr":
			return parseExpression(strings.TrimSpace(rest))
		case "label":
			return parseConditions(rest, lookUpLabel)
		case "field":
			return parseConditions(rest, lookUpField)
		default:
			return nil, fmt.Errorf("%q is not a kind of selector; start with label:, field: or expr:, or write key=value", prefix+":")
		}
	}
	if parts := leadingOperator.FindStringSubmatch(text); parts != nil && parts[1] != "in" && parts[1] != "notin" {
		return parseConditions(text, lookUpUnprefixed)
	}
	return parseKubernetes(text)
}

func parseKubernetes(text string) ([]term, error) {
	requirements, err := labels.ParseToRequirements(text)
	if err != nil {
		return nil, fmt.Errorf("%w; write labels like team=a,env in (x,y), or give a selector of its own like field: name IN (a/b)", err)
	}
	for _, requirement := range requirements {
		if key := requirement.Key(); isManifestPath(key) {
			return nil, fmt.Errorf("%s could be a field or a label; write field: %[1]s IN (...), or label: %[1]s IN (...)", key)
		}
	}
	all := labels.NewSelector().Add(requirements...)
	return []term{func(s resource.Subject) truth { return truthOf(all.Matches(labels.Set(s.Labels))) }}, nil
}

func parseExpression(text string) ([]term, error) {
	compiled, err := expressions.Compile(text)
	if err != nil {
		return nil, err
	}
	return []term{func(s resource.Subject) truth {
		holds, err := compiled.Holds(map[string]any{"resource": condition.Resource(s)})
		if err != nil {
			return unknown
		}
		return truthOf(holds)
	}}, nil
}
