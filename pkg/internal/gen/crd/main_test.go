package crd_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed/kube"
)

const moduleRoot = "../../../.."

var cluster *kube.Cluster

func TestMain(m *testing.M) {
	var err error
	if cluster, err = kube.Start(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer cluster.Stop()
	m.Run()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
