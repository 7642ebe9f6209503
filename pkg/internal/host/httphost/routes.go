package httphost

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"time"

	"github.com/cloudevents/sdk-go/v2/event"

	"github.com/pulsync/pulsync/pkg/internal/base/retry"
	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/host/httpserver"
	"github.com/pulsync/pulsync/pkg/internal/trigger"
)

// errIgnored is the result of an event that asks nothing of this function.
var errIgnored = errors.New("ignored")

// malformedError marks an event that cannot be translated, which the sender must not retry.
type malformedError struct{ error }

type host struct {
	name     string
	function trigger.Function
	sources  []config.Source
	timeout  time.Duration
	stopping <-chan struct{}
	log      *slog.Logger
}

func (h *host) routes() http.Handler {
	mux := httpserver.NewMux()
	if h.function.Metrics != nil {
		mux.Handle("GET /metrics", h.function.Metrics)
	}
	switch {
	case h.function.HTTP != nil:
		mux.Handle("/{$}", h.function.HTTP)
		mux.Handle("/webhook", h.function.HTTP)
	case h.function.Tick != nil:
		mux.Handle("POST /{$}", h.receive(h.tick))
		mux.Handle("POST /dead-letters", h.receive(h.logDeadLetter))
	default:
		mux.Handle("POST /{$}", h.receive(h.hintHandler()))
	}
	return mux
}

// receive answers after the work is done, with a status that makes a Knative Broker retry only what may still succeed.
// Success is always 202, which a Broker never takes for a reply event. A failure's cause is only logged, since it may name internal hosts.
func (h *host) receive(handle func(context.Context, event.Event) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		// A sender that hangs up must not stop a run half-way.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), h.timeout)
		defer cancel()
		ce, err := trigger.ReadEvent(r)
		if err != nil {
			httpserver.Reply(w, http.StatusBadRequest, err.Error())
			return
		}
		err = handle(ctx, ce)
		log := h.log.With("type", ce.Type(), "event", trigger.SanitizeDeliveryID(ce.ID()))
		switch _, malformed := errors.AsType[malformedError](err); {
		case err == nil:
			httpserver.Reply(w, http.StatusAccepted, "done")
		case errors.Is(err, errIgnored):
			log.Debug("event ignored")
			httpserver.Reply(w, http.StatusAccepted, "ignored")
		case malformed:
			log.Warn("malformed event", "error", err)
			httpserver.Reply(w, http.StatusBadRequest, err.Error())
		case retry.IsPermanent(err):
			log.Error("run failed", "error", err)
			httpserver.Reply(w, http.StatusAccepted, "failed, and a retry would not help; the log says why")
		default:
			log.Warn("run failed and may be retried", "error", err)
			httpserver.Reply(w, http.StatusServiceUnavailable, "failed; send it again")
		}
	}
}

func (h *host) tick(ctx context.Context, ce event.Event) error {
	if ce.Type() != trigger.TypePing {
		return errIgnored
	}
	return h.function.Tick(ctx)
}

// logDeadLetter leaves out the data: a whole custom resource may hold credentials.
func (h *host) logDeadLetter(_ context.Context, ce event.Event) error {
	h.log.Error("dead letter", "type", ce.Type(), "event", trigger.SanitizeDeliveryID(ce.ID()), "subject", ce.Subject(),
		"destination", fmt.Sprint(ce.Extensions()["knativeerrordest"]), "status", fmt.Sprint(ce.Extensions()["knativeerrorcode"]))
	return nil
}

// hintHandler translates an event into hints, and runs those of the sources that this function serves.
func (h *host) hintHandler() func(context.Context, event.Event) error {
	served := slices.DeleteFunc(slices.Clone(h.sources), func(s config.Source) bool { return s.Function() != h.name })
	translator := trigger.NewTranslator(served)
	// Plans of pull requests have their own queues, so that no apply waits for one.
	applies, plans := map[string]*sourceQueue{}, map[string]*sourceQueue{}
	for _, source := range served {
		applies[source.Name] = newSourceQueue(h.function.Handle, h.timeout/2, h.stopping)
		plans[source.Name] = newSourceQueue(h.function.Handle, h.timeout/2, h.stopping)
	}
	return func(ctx context.Context, ce event.Event) error {
		batch, err := translator.Translate(ce)
		if err != nil {
			return malformedError{err}
		}
		if len(batch.Hints) == 0 {
			return errIgnored
		}
		return batch.Deliver(ctx, func(ctx context.Context, received trigger.Hint) error {
			queue, known := applies[received.Source]
			if !known {
				return retry.Permanent(fmt.Errorf("%s serves no source named %q", h.name, received.Source))
			}
			if received.Trigger == trigger.PullRequest {
				queue = plans[received.Source]
			}
			if err := queue.run(ctx, received); err != nil {
				return fmt.Errorf("source %s: %w", received.Source, err)
			}
			return nil
		})
	}
}
