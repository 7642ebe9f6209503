package testbed

import "go/version"

// Before reports whether the broker is older than a release, such as "4.0.7".
func (b *Broker) Before(release string) bool {
	return version.Compare("go"+b.Version, "go"+release) < 0
}

// Lags reports whether the broker shows a topic's policy only some time after its write. The next write may then erase it.
func (b *Broker) Lags() bool { return b.Before("4.0.7") }
