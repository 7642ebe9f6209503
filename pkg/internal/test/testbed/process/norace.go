//go:build !race

package process

var buildFlags, buildEnv = []string(nil), "CGO_ENABLED=0"
