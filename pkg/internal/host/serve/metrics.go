package serve

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

type metrics struct {
	requests *prometheus.CounterVec
	hints    *prometheus.CounterVec
	runs     *prometheus.CounterVec
}

func registerMetrics(registry prometheus.Registerer) (*metrics, error) {
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	m := &metrics{
		requests: counter("pulsync_http_requests_total", "Deliveries and events received.", "route", "code"),
		hints:    counter("pulsync_queue_hints_total", "Hints queued, before they are folded.", "source", "trigger"),
		runs:     counter("pulsync_queue_runs_total", "Runs that ended.", "source", "trigger", "result"),
	}
	if err := errors.Join(registry.Register(m.requests), registry.Register(m.hints), registry.Register(m.runs)); err != nil {
		return nil, fmt.Errorf("register metrics: %w", err)
	}
	return m, nil
}

func (m *metrics) counting(route string, handler http.Handler) http.Handler {
	return promhttp.InstrumentHandlerCounter(m.requests.MustCurryWith(prometheus.Labels{"route": route}), handler)
}
