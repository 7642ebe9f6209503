//go:build !soak

package testbed

// Soak reports whether tests run at their full size. The build tag "soak" switches that on.
func Soak() bool { return false }
