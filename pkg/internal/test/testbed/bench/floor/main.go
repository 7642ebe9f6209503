// Command floor applies or checks a workload with the fewest requests that any client needs: no diff, ledger, read-back
// or events. Its time is the floor, or lower bound, for pulsync's. It finds the cluster through pulsync's variables.
package main

import (
	"flag"
	"fmt"
	"os"

	"golang.org/x/sync/errgroup"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed/workload"
)

const workers = 16

type floor struct {
	workload.Workload
	cluster                    string
	adminURL, brokerURL, token string
}

func main() {
	f := floor{adminURL: os.Getenv("PULSYNC_ADMIN_URL"), brokerURL: os.Getenv("PULSYNC_BROKER_URL"), token: os.Getenv("PULSYNC_TOKEN")}
	flag.StringVar(&f.Tenant, "tenant", "", "the workload's tenant")
	flag.IntVar(&f.Namespaces, "namespaces", 20, "how many namespaces")
	flag.IntVar(&f.Topics, "topics", 10, "how many topics in each")
	flag.StringVar(&f.cluster, "cluster", "standalone", "the cluster's name")
	flag.Parse()

	do := map[string]func() error{"apply": f.apply, "scan": f.scan, "rest": f.rest}[flag.Arg(0)]
	if do == nil || f.Tenant == "" || f.adminURL == "" {
		fmt.Fprintln(os.Stderr, "usage: PULSYNC_ADMIN_URL=... PULSYNC_BROKER_URL=... PULSYNC_TOKEN=... floor -tenant NAME [flags] apply|scan|rest")
		os.Exit(2)
	}
	if err := do(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func newPool() *errgroup.Group {
	pool := new(errgroup.Group)
	pool.SetLimit(workers)
	return pool
}

// eachTopic alternates between the namespaces, so that the workers do not all wait for the same one to load.
func (f floor) eachTopic(do func(topic string)) {
	for i := range f.Topics {
		for namespace := range f.Namespaces {
			do(f.Topic(namespace, i))
		}
	}
}
