package testbed

import (
	"runtime/debug"
	"slices"
)

// Race reports whether the running test was built with the race detector.
func Race() bool {
	build, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}
