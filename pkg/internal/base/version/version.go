// Package version holds the release name that the build stamps in.
package version

import "runtime/debug"

// Version is set by make, with -ldflags. After a plain go install it is the module version that Go recorded: a tag, or a date and commit.
var Version string

func init() {
	if Version == "" {
		Version = fromBuildInfo(debug.ReadBuildInfo())
	}
}

func fromBuildInfo(info *debug.BuildInfo, found bool) string {
	if !found || info.Main.Version == "" || info.Main.Version == "(devel)" {
		return "dev"
	}
	return info.Main.Version
}
