package admin

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
)

const (
	// These lie well above what a busy, healthy broker takes from another continent.
	slowRead  = 500 * time.Millisecond
	slowWrite = 5 * time.Second

	// workerAPI serves functions, connectors and packages, which take as long as their code is large.
	workerAPI = "/admin/v3/"

	maxRetryAfter = 10 * time.Second
)

// load says what a finished attempt shows of the broker, and how long all requests should pause.
func (x *exchange) load(failure *adminapi.Error, took time.Duration) (signal, time.Duration) {
	if failure != nil && failure.Transient {
		switch {
		case failure.Status == http.StatusTooManyRequests:
			// Pulsar's own rate limit sends no Retry-After, and one request at a time can exceed it.
			return overloaded, cmp.Or(x.retryAfter, firstWait)
		case failure.Status == http.StatusServiceUnavailable:
			return overloaded, x.retryAfter
		case x.timedOut, failure.Status == http.StatusRequestTimeout, failure.Status == http.StatusGatewayTimeout:
			return overloaded, 0
		}
		return noSignal, 0
	}
	switch {
	case x.status == 0, strings.HasPrefix(x.request.Path, workerAPI):
		return noSignal, 0
	case took > slowWrite, took > slowRead && x.request.Method == http.MethodGet:
		return slow, 0
	}
	return prompt, 0
}

// retryAfter reads the header in both its forms. It is 0 for anything else.
func retryAfter(header string) time.Duration {
	var wait time.Duration
	if seconds, err := strconv.ParseInt(header, 10, 32); err == nil {
		wait = time.Duration(seconds) * time.Second
	} else if date, err := http.ParseTime(header); err == nil {
		wait = time.Until(date)
	}
	return min(max(wait, 0), maxRetryAfter)
}
