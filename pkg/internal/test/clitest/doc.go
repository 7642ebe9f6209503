// Package clitest runs the pulsync command against a real broker. The scripts that contact no cluster are in package cli.
package clitest
