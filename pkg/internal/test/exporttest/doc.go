// Package exporttest checks the export of whatever other clients have put on a broker.
package exporttest
