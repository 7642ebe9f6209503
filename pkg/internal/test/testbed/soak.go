//go:build soak

package testbed

// Soak reports whether tests run at their full size, as under make soak, rather than on a quick sample.
func Soak() bool { return true }
