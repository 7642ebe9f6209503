package main

import (
	"time"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/proxy"
)

const (
	direct = "direct"
	remote = "remote"
)

// route is a way to the broker. Only the remote one has proxies.
type route struct {
	name, adminURL, brokerURL string
	admin                     *proxy.Proxy
	binary                    *proxy.Binary
}

// traffic is what a route carried.
type traffic struct {
	reads, writes int
	// managedReads are the reads of the workload's resources, as against pulsync's own.
	managedReads int
	commands     int
}

func directRoute(broker *testbed.Broker) *route {
	return &route{name: direct, adminURL: broker.AdminURL, brokerURL: broker.BrokerURL}
}

func remoteRoute(broker *testbed.Broker, latency time.Duration) (*route, error) {
	admin, err := proxy.Start(broker.AdminURL)
	if err != nil {
		return nil, err
	}
	binary, err := proxy.StartBinary(broker.BrokerURL)
	if err != nil {
		admin.Close()
		return nil, err
	}
	admin.SetLatency(latency)
	binary.SetLatency(latency)
	return &route{name: remote, adminURL: admin.URL(), brokerURL: binary.URL(), admin: admin, binary: binary}, nil
}

func (r *route) close() {
	r.admin.Close()
	r.binary.Close()
}

// count adds the traffic during a measurement to its sample.
func (r *route) count(tenant string, measure func() (sample, error)) (sample, error) {
	if r.admin == nil {
		return measure()
	}
	r.admin.Take()
	r.binary.Take()
	s, err := measure()
	log := r.admin.Take()
	s.traffic = &traffic{
		reads: len(log.Reads()), writes: len(log.Writes()), managedReads: len(log.Reads().Under(tenant)), commands: len(r.binary.Take()),
	}
	return s, err
}
