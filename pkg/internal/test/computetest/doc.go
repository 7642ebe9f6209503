// Package computetest tests packages, functions, sinks and sources against a real functions worker.
package computetest
