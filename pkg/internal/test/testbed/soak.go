package testbed

import "os"

// Soak reports whether tests are to run at their full size, as under make soak, rather than as a quick cut.
func Soak() bool { return os.Getenv("PULSYNC_TEST_SOAK") != "" }
