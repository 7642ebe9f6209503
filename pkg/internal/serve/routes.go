package serve

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	cehttp "github.com/cloudevents/sdk-go/v2/protocol/http"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/pulsync/pulsync/pkg/internal/hint"
	"github.com/pulsync/pulsync/pkg/internal/webhook"
)

const (
	maxEventSize = 1 << 20
	readyTimeout = 5 * time.Second
)

func newRoutes(options Options, queue hint.Queue, metrics *metrics) (http.Handler, error) {
	deliveries, err := webhook.New(options.Config.Sources, queue, options.Log)
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	mux.Handle("POST /webhook", metrics.counting("webhook", deliveries))
	mux.Handle("POST /events", metrics.counting("events", receiveEvents(queue)))
	mux.HandleFunc("GET /healthz", sayOK)
	mux.Handle("GET /readyz", reportReadiness(options.Ready, options.Log))
	mux.Handle("GET /metrics", promhttp.HandlerFor(options.Metrics, promhttp.HandlerOpts{}))
	return mux, nil
}

// receiveEvents answers so that an event broker retries only what may yet succeed. Those retry a 404.
func receiveEvents(queue hint.Queue) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		r.Body = http.MaxBytesReader(w, r.Body, maxEventSize)
		received, err := readHint(r)
		if errors.Is(err, hint.ErrUnknownType) {
			_, _ = fmt.Fprintln(w, "ignored: not a hint")
			return
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		switch err := queue.Send(r.Context(), received); {
		case errors.Is(err, errUnknownSource):
			http.Error(w, err.Error(), http.StatusUnprocessableEntity)
		case err != nil:
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		default:
			w.WriteHeader(http.StatusAccepted)
		}
	}
}

func readHint(r *http.Request) (hint.Hint, error) {
	event, err := cehttp.NewEventFromHTTPRequest(r)
	if err != nil {
		return hint.Hint{}, fmt.Errorf("not a CloudEvent: %w", err)
	}
	return hint.FromCloudEvent(*event)
}

func reportReadiness(ready func(context.Context) error, log *slog.Logger) http.HandlerFunc {
	if ready == nil {
		return sayOK
	}
	return func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), readyTimeout)
		defer cancel()
		if err := ready(ctx); err != nil {
			// The port faces the forge, and the cause may name internal hosts.
			log.Warn("not ready", "error", err)
			http.Error(w, "not ready; the log says why", http.StatusServiceUnavailable)
			return
		}
		sayOK(w, r)
	}
}

func sayOK(w http.ResponseWriter, _ *http.Request) {
	_, _ = fmt.Fprintln(w, "ok")
}
