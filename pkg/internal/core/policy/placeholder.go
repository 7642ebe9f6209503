package policy

import "regexp"

// placeholder matches the variables of envsubst, Flux, Kubernetes, Helm and Jinja, what
// Go's templates print for a missing value, and the blanks that guides leave to be filled in.
var placeholder = regexp.MustCompile(`\$\{[^}]*\}?|\$\([^)]*\)|\$[A-Z][A-Z0-9_]+\b|\{\{.*?\}\}|\{%.*?%\}|<(no value|nil|your[-_ ][\w -]+|[A-Z][A-Z0-9_-]+)>`)

// Placeholder returns the first unfilled placeholder in a name, or "". The broker would take it as part of the name.
func Placeholder(name string) string { return placeholder.FindString(name) }
