package main

import (
	"errors"
	"time"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/proxy"
)

const (
	direct = "direct"
	remote = "remote"
)

// route is a way to reach the broker. The remote one goes through proxies, which add latency and count requests.
type route struct {
	name, adminURL, brokerURL string
	admin                     *proxy.Proxy
	binary                    *proxy.Binary
}

// remoteRoute starts proxies that run until the benchmark exits.
func remoteRoute(broker *testbed.Broker, latency time.Duration) (*route, error) {
	admin, adminErr := proxy.Start(broker.AdminURL)
	binary, binaryErr := proxy.StartBinary(broker.BrokerURL)
	if err := errors.Join(adminErr, binaryErr); err != nil {
		return nil, err
	}
	admin.SetLatency(latency)
	binary.SetLatency(latency)
	return &route{name: remote, adminURL: admin.URL(), brokerURL: binary.URL(), admin: admin, binary: binary}, nil
}

// count adds the requests sent during a measurement to its sample.
func (r *route) count(tenant string, measure func() (sample, error)) (sample, error) {
	if r.admin == nil {
		return measure()
	}
	r.admin.Take()
	r.binary.Take()
	s, err := measure()
	if err != nil {
		return nil, err
	}
	log := r.admin.Take()
	s[reads], s[managedReads] = float64(len(log.Reads())), float64(len(log.Reads().Under(tenant)))
	s[writes], s[binaryCommands] = float64(len(log.Writes())), float64(len(r.binary.Take()))
	return s, nil
}
