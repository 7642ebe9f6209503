package serve

import (
	"errors"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/pulsync/pulsync/pkg/internal/host/httpserver"
	"github.com/pulsync/pulsync/pkg/internal/trigger"
)

func newRoutes(options Options) http.Handler {
	requests := newCounter(options.Metrics, "pulsync_http_requests_total", "Deliveries and events received.", "route", "code")
	counted := func(route string, handler http.Handler) http.Handler {
		return promhttp.InstrumentHandlerCounter(requests.MustCurryWith(prometheus.Labels{"route": route}), handler)
	}
	mux := httpserver.NewMux()
	mux.Handle("POST /webhook", counted("webhook", options.Webhook))
	mux.Handle("POST /events", counted("events", receiveEvents(trigger.NewTranslator(options.Config.Sources), options.Queue)))
	mux.Handle("GET /metrics", promhttp.HandlerFor(options.Metrics, promhttp.HandlerOpts{}))
	return mux
}

// receiveEvents chooses each status so that an event broker retries only what may still succeed.
// An unknown source gets 422, because event brokers retry a 404.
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
			httpserver.Reply(w, http.StatusOK, "ignored: it concerns no source")
		default:
			w.WriteHeader(http.StatusAccepted)
		}
	}
}
