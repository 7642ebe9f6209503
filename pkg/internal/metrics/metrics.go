// Package metrics counts runs and admin requests for Prometheus.
package metrics

import (
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/pulsync/pulsync/pkg/internal/core/result"
)

// Metrics holds the metrics of one process. Label values come from configuration and never from manifests, which bounds their number.
type Metrics struct {
	Registry *prometheus.Registry

	runs, outcomes, requests               *prometheus.CounterVec
	runSeconds, requestSeconds             *prometheus.HistogramVec
	lastSuccess, failing, blocked, pending *prometheus.GaugeVec
	limit                                  *prometheus.GaugeVec
}

// New returns the metrics. Each source starts with a last success at time 0, so that an alert fires for one that never succeeds.
func New(sources []string) *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	factory := promauto.With(registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return factory.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	gauge := func(name, help, label string) *prometheus.GaugeVec {
		return factory.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, []string{label})
	}
	seconds := func(name, help string, firstBucket float64, labels ...string) *prometheus.HistogramVec {
		return factory.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: prometheus.ExponentialBuckets(firstBucket, 3, 9)}, labels)
	}
	m := &Metrics{
		Registry:       registry,
		runs:           counter("pulsync_runs_total", "Triggered runs, by how they ended.", "source", "trigger", "result"),
		outcomes:       counter("pulsync_outcomes_total", "What runs did and found. A failure or drift counts in every run that meets it.", "source", "outcome"),
		requests:       counter("pulsync_admin_requests_total", "Attempts at admin requests. Code 0 is no reply.", "connection", "method", "code"),
		runSeconds:     seconds("pulsync_run_duration_seconds", "How long triggered runs take.", 0.05, "source", "trigger"),
		requestSeconds: seconds("pulsync_admin_request_duration_seconds", "How long admin requests take.", 0.003, "connection", "method"),
		lastSuccess:    gauge("pulsync_source_last_success_timestamp_seconds", "When a run last ended without a failure, or 0.", "source"),
		failing:        gauge("pulsync_source_failures", "Failures and errors in the files, as of the last run that got through.", "source"),
		blocked:        gauge("pulsync_source_blocked_deletions", "Deletions that are blocked, and other steps that wait for approval.", "source"),
		pending:        gauge("pulsync_source_withheld", "What a suspension, a change window or drift: report puts off.", "source"),
		limit:          gauge("pulsync_admin_concurrency_limit", "How many admin requests may be in flight. It falls when the broker is overloaded.", "connection"),
	}
	for _, source := range sources {
		m.lastSuccess.WithLabelValues(source)
	}
	return m
}

// Handler serves the metrics.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.Registry, promhttp.HandlerOpts{})
}

// Request counts one attempt at an admin request.
func (m *Metrics) Request(connection, method string, status int, took time.Duration) {
	m.requests.WithLabelValues(connection, method, strconv.Itoa(status)).Inc()
	m.requestSeconds.WithLabelValues(connection, method).Observe(took.Seconds())
}

// Limit records how many admin requests a connection may have in flight.
func (m *Metrics) Limit(connection string, limit int) {
	m.limit.WithLabelValues(connection).Set(float64(limit))
}

// Run describes a finished run that a trigger started.
type Run struct {
	Source, Trigger string
	Took            time.Duration
	// Result is one of the constants below.
	Result string
	Counts result.Counts
	// Errors counts the errors in the files. Blocked counts the failures that are blocked deletions or are waiting for approval.
	Errors, Blocked int
}

// The results of a run. Failed means that it finished with failures, and Error that it did not finish.
const (
	Succeeded = "succeeded"
	Failed    = "failed"
	Busy      = "busy"
	Error     = "error"
)

// Run counts a triggered run.
func (m *Metrics) Run(run Run) {
	m.runs.WithLabelValues(run.Source, run.Trigger, run.Result).Inc()
	m.runSeconds.WithLabelValues(run.Source, run.Trigger).Observe(run.Took.Seconds())
	c := run.Counts
	for outcome, count := range map[string]int{
		"created": c.Created, "deleted": c.Deleted, "released": c.Released, "set": c.Set, "removed": c.Removed, "drifted": c.Drifted, "failed": c.Failed,
	} {
		m.outcomes.WithLabelValues(run.Source, outcome).Add(float64(count))
	}
	if run.Result == Succeeded {
		m.lastSuccess.WithLabelValues(run.Source).SetToCurrentTime()
	}
	if run.Result == Succeeded || run.Result == Failed {
		m.failing.WithLabelValues(run.Source).Set(float64(c.Failed - run.Blocked + run.Errors))
		m.blocked.WithLabelValues(run.Source).Set(float64(run.Blocked))
		m.pending.WithLabelValues(run.Source).Set(float64(c.Withheld))
	}
}
