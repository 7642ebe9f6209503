// Package webhook turns a forge's deliveries into hints. It reads neither Git
// nor Pulsar, so it answers at once and needs none of their credentials.
package webhook

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"

	"github.com/pulsync/pulsync/pkg/internal/base/bounded"
	"github.com/pulsync/pulsync/pkg/internal/base/trace"
	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/forge"
	"github.com/pulsync/pulsync/pkg/internal/trigger"
)

// maxBodySize is the largest delivery that a forge sends.
const maxBodySize = 25 << 20

type handler struct {
	sources   []config.Source
	listeners []listener
	queue     trigger.Queue
	log       *slog.Logger
}

// Build makes the function.
func Build(env trigger.FunctionEnv) (trigger.Function, error) {
	handler, err := New(env.Config.Sources, env.Queue, env.Log)
	return trigger.Function{HTTP: handler}, err
}

// New returns the handler for the Git sources among sources. Each needs a secret and a known forge.
func New(sources []config.Source, q trigger.Queue, log *slog.Logger) (http.Handler, error) {
	h := &handler{sources: sources, queue: q, log: log}
	var faults []error
	for _, source := range sources {
		if source.Git == nil {
			continue
		}
		listener, err := newListener(source.Name, *source.Git)
		if err != nil {
			faults = append(faults, fmt.Errorf("source %s: %w", source.Name, err))
			continue
		}
		h.listeners = append(h.listeners, listener)
	}
	if len(faults) > 0 {
		return nil, errors.Join(faults...)
	}
	return h, nil
}

// ServeHTTP answers with a line that the forge shows in its log of deliveries.
func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	status, text := h.answer(r)
	if status == http.StatusMethodNotAllowed {
		w.Header().Set("Allow", http.MethodPost)
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.WriteHeader(status)
	_, _ = fmt.Fprintln(w, text)
}

func (h *handler) answer(r *http.Request) (status int, text string) {
	if r.Method != http.MethodPost {
		return http.StatusMethodNotAllowed, "deliveries must be posted"
	}
	body, err := bounded.ReadBody(r.Body, r.ContentLength, maxBodySize)
	if errors.Is(err, bounded.ErrTooLarge) {
		return http.StatusRequestEntityTooLarge, fmt.Sprintf("the body is larger than %d MiB", maxBodySize>>20)
	} else if err != nil {
		return http.StatusBadRequest, "the body could not be read"
	}
	queue := traced{h.queue, trace.Parent(r.Header.Get(trace.Name))}
	if signature := r.Header.Get(watcherHeader); signature != "" {
		return h.receiveHint(r.Context(), queue, signature, body)
	}
	return h.receive(r.Context(), queue, forge.Delivery{Header: r.Header, Body: body})
}

// receive offers the delivery to every source, so that one's trouble does not cost another its hint.
func (h *handler) receive(ctx context.Context, queue trigger.Queue, delivery forge.Delivery) (status int, text string) {
	var authentic, queued, secretUnreadable, queueFailed bool
	var malformed error
	for _, l := range h.listeners {
		if forge.IsUnsignedPing(l.forge, delivery) {
			return http.StatusOK, "reachable; an unsigned ping does not test the secret"
		}
		verified, err := l.verify(delivery)
		if err != nil {
			h.log.Error("cannot check a delivery", "source", l.source, "error", err)
			secretUnreadable = true
		}
		if !verified {
			continue
		}
		authentic = true
		notice, err := l.forge.Parse(delivery)
		if err != nil {
			h.log.Warn("malformed delivery", "source", l.source, "error", err)
			malformed = err
			continue
		}
		hints := l.hints(notice)
		if len(hints) == 0 {
			h.log.Debug("delivery ignored", "source", l.source, "delivery", trigger.SanitizeDeliveryID(notice.ID))
		}
		for _, next := range hints {
			if err := queue.Send(ctx, next); err != nil {
				h.log.Error("cannot queue a "+next.Trigger, "source", l.source, "delivery", next.Delivery, "error", err)
				queueFailed = true
				continue
			}
			h.log.Info(next.Trigger+" queued", "source", l.source, "delivery", next.Delivery)
			queued = true
		}
	}

	switch {
	case queueFailed:
		return http.StatusServiceUnavailable, "the event could not be queued; deliver it again"
	case queued:
		return http.StatusAccepted, "queued"
	case malformed != nil:
		return http.StatusBadRequest, malformed.Error()
	case secretUnreadable:
		return http.StatusServiceUnavailable, "the signature could not be checked; deliver it again"
	case authentic:
		return http.StatusOK, "ignored: no push or pull request for a configured branch"
	default:
		h.log.Warn("delivery refused: its signature does not match PULSYNC_WEBHOOK_SECRET, or PULSYNC_FORGE names another forge")
		return http.StatusUnauthorized, "the signature is missing or does not match the webhook secret"
	}
}
