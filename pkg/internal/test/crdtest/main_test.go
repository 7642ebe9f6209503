package crdtest

import (
	"fmt"
	"os"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed/kube"
)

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
