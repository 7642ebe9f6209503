//go:build race

package process

// A race in a program under test must fail the test too. The detector needs cgo.
var buildFlags, buildEnv = []string{"-race"}, "CGO_ENABLED=1"
