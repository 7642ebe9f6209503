// Package hosttest tests the real `pulsync serve` process from end to end, with real Git and a real broker.
package hosttest
