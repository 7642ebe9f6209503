// Package conformance takes every entry of the policy table through its whole life on a real broker.
package conformance
