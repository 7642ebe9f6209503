// Package geotest tests cluster records, replication and isolation on real brokers.
package geotest
