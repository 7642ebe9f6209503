package selector

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/pulsync/pulsync/pkg/internal/base/diag"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
)

var (
	conditionHead = regexp.MustCompile(`^([-\pL\pN_./]+)\s+([A-Za-z]+)\b`)
	operatorNames = []string{"IN", "NOTIN", "EXISTS", "DOESNOTEXIST", "DOESNOTEXISTS", "MATCHES", "DOESNOTMATCH"}
)

// scanner parses conditions in Jikkou's syntax. Unexpected text is an error, and is never skipped.
type scanner struct{ rest string }

func (s *scanner) take(token string) (found bool) {
	s.rest, found = strings.CutPrefix(strings.TrimSpace(s.rest), token)
	return found
}

func parseConditions(text string, lookUp func(key string) (fieldReader, error)) ([]term, error) {
	s := &scanner{text}
	var terms []term
	for {
		next, err := s.condition(lookUp)
		if err != nil {
			return nil, err
		}
		terms = append(terms, next)
		if !s.take(",") && s.rest == "" {
			return terms, nil
		}
	}
}

func (s *scanner) condition(lookUp func(key string) (fieldReader, error)) (term, error) {
	s.rest = strings.TrimSpace(s.rest)
	head := conditionHead.FindStringSubmatch(s.rest)
	if head == nil {
		return nil, fmt.Errorf("expected a key and an operator at %q; write conditions like kind IN (a, b), with commas between them", s.rest)
	}
	s.rest = s.rest[len(head[0]):]
	key, operator := head[1], strings.ToUpper(head[2])
	if !slices.Contains(operatorNames, operator) {
		return nil, fmt.Errorf("%q is not an operator; %s", head[2], diag.Suggest(operator, operatorNames))
	}
	read, err := lookUp(key)
	switch {
	case err != nil:
		return nil, err
	case operator == "EXISTS":
		return func(s resource.Subject) truth { return read(s).present }, nil
	case strings.HasPrefix(operator, "DOESNOTEXIST"):
		return func(s resource.Subject) truth { return -read(s).present }, nil
	}
	values, err := s.values(strings.Contains(operator, "MATCH"))
	if err != nil {
		return nil, err
	}
	// "kind" may be the field or a label. Only the field is present on a subject that has no labels.
	if key == "kind" && strings.HasSuffix(operator, "IN") && read(resource.Subject{Kind: key}).present == yes {
		if err := checkKinds(values); err != nil {
			return nil, err
		}
	}
	holds, err := comparison(operator, values)
	return func(s resource.Subject) truth {
		switch found := read(s); {
		case found.present == unknown || found.compound:
			return unknown
		case found.present == no:
			return truthOf(operator == "DOESNOTMATCH")
		default:
			return truthOf(holds(found.text))
		}
	}, err
}

func comparison(operator string, values []string) (func(string) bool, error) {
	if strings.HasSuffix(operator, "IN") {
		return func(text string) bool { return slices.Contains(values, text) == (operator == "IN") }, nil
	}
	var patterns []*regexp.Regexp
	for _, value := range values {
		pattern, err := regexp.Compile(value)
		if err != nil {
			return nil, fmt.Errorf("%w; write it in RE2 syntax", err)
		}
		// A pattern must match the whole text, which the longest match does if any does. Adding ^ and $ would be unsafe, because the
		// pattern could break out of them.
		pattern.Longest()
		patterns = append(patterns, pattern)
	}
	return func(text string) bool {
		return !slices.ContainsFunc(patterns, func(pattern *regexp.Regexp) bool {
			return slices.Equal(pattern.FindStringIndex(text), []int{0, len(text)}) != (operator == "MATCHES")
		})
	}, nil
}

// values reads one value, or a list in parentheses.
func (s *scanner) values(patterns bool) ([]string, error) {
	if !s.take("(") {
		value, err := s.value(", \t\r\n", patterns)
		return []string{value}, err
	}
	var values []string
	for {
		value, err := s.value(",)", patterns)
		if err != nil {
			return nil, err
		}
		values = append(values, value)
		if s.take(")") {
			return values, nil
		}
		if !s.take(",") {
			return nil, fmt.Errorf("expected a comma or ) after %q; close the list, or quote the whole value", value)
		}
	}
}

// value reads a quoted value literally, or an unquoted one up to one of the bytes in ends. In a pattern, those bytes do not end the value
// inside a group, a repetition count or a character class.
func (s *scanner) value(ends string, pattern bool) (string, error) {
	for _, quote := range []string{`"`, `'`} {
		if s.take(quote) {
			value, rest, closed := strings.Cut(s.rest, quote)
			if s.rest = rest; !closed {
				return "", fmt.Errorf("a quote is not closed; add %s", quote)
			}
			return value, nil
		}
	}
	end, depth := 0, 0
	for ; end < len(s.rest) && (depth > 0 || strings.IndexByte(ends, s.rest[end]) < 0); end++ {
		switch c := s.rest[end]; {
		case !pattern:
		case c == '\\' && end+1 < len(s.rest):
			end++
		case c == '[':
			end += max(len(characterClass.FindString(s.rest[end:]))-1, 0)
		case c == '(' || c == '{':
			depth++
		case (c == ')' || c == '}') && depth > 0:
			depth--
		}
	}
	value := strings.TrimSpace(s.rest[:end])
	s.rest = s.rest[end:]
	switch {
	case value == "":
		return "", errors.New(`a value is missing; give one, or write "" for the empty one`)
	case !pattern && strings.ContainsAny(value, "()\"' \t\r\n"):
		return "", fmt.Errorf("%q is not one plain value; put commas between values, or quote it", value)
	}
	return value, nil
}

var characterClass = regexp.MustCompile(`^\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]\\])*\]`)
