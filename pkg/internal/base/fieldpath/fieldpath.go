// Package fieldpath parses lists of field paths, such as spec.messageTTL, spec.properties["a.b"].
package fieldpath

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

// Path is the keys from a manifest's root to a field.
type Path []string

var (
	// A key is either bare, with a backslash before each dot in it, or quoted in brackets.
	bareKey   = regexp.MustCompile(`^(?:[^\s.,\[\]"'\\]|\\.)+`)
	quotedKey = regexp.MustCompile(`^\[(?:("(?:[^"\\]|\\.)*")|'([^']*)')\]`)
	listIndex = regexp.MustCompile(`^\[(?:\d+|\*)?\]`)
	escaped   = regexp.MustCompile(`\\(.)`)
	plainKey  = regexp.MustCompile(`^[\w/-]+$`)
)

func isSeparator(r rune) bool { return r == ',' || unicode.IsSpace(r) }

// Parse reads paths that are separated by commas or white space. Each may start with . or $.
func Parse(text string) ([]Path, error) {
	var paths []Path
	for rest := strings.TrimLeftFunc(text, isSeparator); rest != ""; rest = strings.TrimLeftFunc(rest, isSeparator) {
		path, after, err := parseOne(rest)
		if err != nil {
			return nil, err
		}
		paths, rest = append(paths, path), after
	}
	return paths, nil
}

func parseOne(text string) (Path, string, error) {
	var path Path
	rest := "." + strings.TrimPrefix(strings.TrimPrefix(text, "$"), ".")
	for rest != "" && strings.IndexFunc(rest, isSeparator) != 0 {
		afterDot, dotted := strings.CutPrefix(rest, ".")
		quoted, bare := quotedKey.FindStringSubmatch(afterDot), bareKey.FindString(afterDot)
		switch {
		case quoted != nil:
			key, err := strconv.Unquote(quoted[1])
			if quoted[1] == "" {
				key, err = quoted[2], nil
			}
			if err != nil {
				return nil, "", fmt.Errorf("%s has a bad escape; write the key in single quotes", quoted[0])
			}
			path, rest = append(path, key), afterDot[len(quoted[0]):]
		case dotted && bare != "":
			path, rest = append(path, escaped.ReplaceAllString(bare, "$1")), afterDot[len(bare):]
		case listIndex.MatchString(afterDot):
			return nil, "", fmt.Errorf("%s%s names an item, but a list is excluded whole; write %[1]s", path, listIndex.FindString(afterDot))
		default:
			return nil, "", fmt.Errorf(`cannot read the path at %q; write it like spec.messageTTL or spec.properties["a.b"]`, rest)
		}
	}
	return path, rest, nil
}

// String formats the path so that Parse reads it back.
func (p Path) String() string {
	var text strings.Builder
	for _, key := range p {
		if plainKey.MatchString(key) {
			text.WriteString("." + key)
		} else {
			text.WriteString("[" + strconv.Quote(key) + "]")
		}
	}
	return strings.TrimPrefix(text.String(), ".")
}
