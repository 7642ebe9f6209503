// Package crtest tests custom resources on a real kube-apiserver and a real broker, with the roles in infra/rbac.
package crtest
