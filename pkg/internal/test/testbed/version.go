package testbed

import "go/version"

// Before reports whether the broker is older than a release, such as "4.0.7".
func (b *Broker) Before(release string) bool {
	return version.Compare("go"+b.Version, "go"+release) < 0
}

// Lags reports whether a topic's policy takes a moment to show after its write, and the next write may erase it.
func (b *Broker) Lags() bool { return b.Before("4.0.7") }
