// Package acceptance tests pulsync's promises against a real broker, as histories of edits and runs.
package acceptance
