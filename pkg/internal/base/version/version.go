// Package version holds the release name that the build stamps in.
package version

import "runtime/debug"

// Version is set with -ldflags by make. After a plain go install it is what Go recorded: a tag, or a date and commit.
var Version string

func init() {
	if Version == "" {
		Version = recorded(debug.ReadBuildInfo())
	}
}

func recorded(info *debug.BuildInfo, found bool) string {
	if !found || info.Main.Version == "" || info.Main.Version == "(devel)" {
		return "dev"
	}
	return info.Main.Version
}
