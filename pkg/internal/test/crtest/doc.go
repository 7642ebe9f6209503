// Package crtest tests custom resources on a real kube-apiserver and a real broker, under the RBAC that we ship.
package crtest
