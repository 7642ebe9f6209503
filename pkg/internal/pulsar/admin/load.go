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
	// A reply that takes longer than these is slow. They are well above the latency of a busy, healthy broker on another continent.
	slowRead  = 500 * time.Millisecond
	slowWrite = 5 * time.Second

	// workerAPI serves functions, connectors and packages. Its latency depends on the size of the code, so it is no sign of load.
	workerAPI = "/admin/v3/"

	maxRetryAfter = 10 * time.Second
)

// brokerLoad returns what a finished attempt shows about the broker's load, and how long all requests should pause.
func (x *exchange) brokerLoad(failure *adminapi.Error, took time.Duration) (loadSignal, time.Duration) {
	if failure != nil && failure.Transient {
		switch {
		case failure.Status == http.StatusTooManyRequests:
			// Pulsar's own rate limit sends no Retry-After, and one request at a time can exceed it.
			return overloaded, cmp.Or(x.retryAfter, firstRetryDelay)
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
	return fast, 0
}

// retryAfter parses a Retry-After header, in seconds or as a date. It returns 0 for anything else.
func retryAfter(header string) time.Duration {
	var wait time.Duration
	if seconds, err := strconv.ParseInt(header, 10, 32); err == nil {
		wait = time.Duration(seconds) * time.Second
	} else if date, err := http.ParseTime(header); err == nil {
		wait = time.Until(date)
	}
	return min(max(wait, 0), maxRetryAfter)
}
