// Package releasetest checks that what earlier releases offered and stored still works.
//
// Each folder in testdata holds what one release's own program produced, and is never edited:
//
//	interface.txt   its commands, flags, variables, routes, metrics, fields and exported Go names
//	ledger.jsonl    every message of its ledger, uncompacted
//	events.jsonl    every event that it published
//	orders.yaml     the manifests of the source "orders" at the end
//
// To add a folder, check out the release, export what "make broker" prints, and run
//
//	go test -tags pin ./pkg/internal/test/releasetest -run TestPin -release NAME
package releasetest
