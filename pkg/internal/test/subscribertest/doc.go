// Package subscribertest tests outcome.Subscribe against a real broker.
package subscribertest
