// Package version holds the release name that the build stamps in.
package version

// Version is set with -ldflags by `make build`.
var Version = "dev"
