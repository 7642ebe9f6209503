package serve

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/pulsync/pulsync/pkg/internal/handler/webhook"
	"github.com/pulsync/pulsync/pkg/internal/trigger"
)

func newRoutes(options Options, queue trigger.Queue, metrics *metrics) (http.Handler, error) {
	deliveries, err := webhook.New(options.Config.Sources, queue, options.Log)
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	mux.Handle("POST /webhook", metrics.counting("webhook", deliveries))
	mux.Handle("POST /events", metrics.counting("events", receiveEvents(trigger.NewTranslator(options.Config.Sources), queue)))
	mux.HandleFunc("GET /healthz", sayOK)
	// Ready while Pulsar is down too, so that pushes are taken and applied once it is back.
	mux.HandleFunc("GET /readyz", sayOK)
	mux.Handle("GET /metrics", promhttp.HandlerFor(options.Metrics, promhttp.HandlerOpts{}))
	return mux, nil
}

// receiveEvents answers so that an event broker retries only what may yet succeed. Those retry a 404.
func receiveEvents(translator *trigger.Translator, queue trigger.Queue) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var batch trigger.Batch
		event, err := trigger.ReadEvent(r)
		if err == nil {
			batch, err = translator.Translate(event)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		switch err := batch.Deliver(r.Context(), queue.Send); {
		case errors.Is(err, errUnknownSource):
			http.Error(w, err.Error(), http.StatusUnprocessableEntity)
		case err != nil:
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		case len(batch.Hints) == 0:
			_, _ = fmt.Fprintln(w, "ignored: it concerns no source")
		default:
			w.WriteHeader(http.StatusAccepted)
		}
	}
}

func sayOK(w http.ResponseWriter, _ *http.Request) {
	_, _ = fmt.Fprintln(w, "ok")
}
