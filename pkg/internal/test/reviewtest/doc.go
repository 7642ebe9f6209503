// Package reviewtest tests commit statuses and the plans of pull requests, with real Git, a real broker and a recording forge.
package reviewtest
