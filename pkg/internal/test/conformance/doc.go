// Package conformance takes every entry of the policy table through its whole lifecycle on a real broker.
package conformance
