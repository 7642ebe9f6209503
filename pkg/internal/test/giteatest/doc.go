// Package giteatest tests the whole loop, from a pull request on a real Gitea through pulsync serve to a real broker.
package giteatest
