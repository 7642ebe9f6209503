// Package clitest runs the pulsync command against a real broker. The scripts that send no request are in package cli.
package clitest
