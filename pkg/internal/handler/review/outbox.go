package review

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/pulsync/pulsync/pkg/internal/base/retry"
	"github.com/pulsync/pulsync/pkg/internal/forge"
)

const (
	sendTimeout  = 10 * time.Second
	sendAttempts = 3
	retryDelay   = 300 * time.Millisecond
	maxUnsent    = 16
)

// outbox sends commit statuses in order and in the background, so that a slow forge delays no run.
type outbox struct {
	forge forge.Client
	log   *slog.Logger

	mu     sync.Mutex
	unsent []*queuedStatus
	last   *queuedStatus
	// idle is closed when the sending goroutine ends. It is nil while none is running.
	idle chan struct{}
}

type queuedStatus struct {
	commit string
	status forge.Status
	// undelivered is set if every attempt to send the status failed.
	undelivered bool
}

// post returns at once. It replaces a status of the same commit that is still waiting.
func (o *outbox) post(commit string, status forge.Status) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.last = &queuedStatus{commit: commit, status: status}
	if o.idle == nil {
		o.idle = make(chan struct{})
		go o.drain(o.last)
		return
	}
	o.unsent = append(slices.DeleteFunc(o.unsent, func(p *queuedStatus) bool { return p.commit == commit }), o.last)
	o.unsent = o.unsent[max(0, len(o.unsent)-maxUnsent):]
}

// latest returns the status that was posted last, if that was for this commit.
func (o *outbox) latest(commit string) (last queuedStatus, known bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.last == nil || o.last.commit != commit {
		return queuedStatus{}, false
	}
	return *o.last, true
}

func (o *outbox) drain(p *queuedStatus) {
	for p != nil {
		err := o.send(p)
		if err != nil {
			o.log.Warn("the commit status was not set", "revision", p.commit, "state", p.status.State, "error", err)
		}
		o.mu.Lock()
		p.undelivered = err != nil
		if len(o.unsent) > 0 {
			p, o.unsent = o.unsent[0], o.unsent[1:]
		} else {
			close(o.idle)
			p, o.idle = nil, nil
		}
		o.mu.Unlock()
	}
}

func (o *outbox) send(p *queuedStatus) error {
	// The send has its own context, because it may outlive the run that posted the status.
	ctx, cancel := context.WithTimeout(context.Background(), sendTimeout)
	defer cancel()
	for attempt := 1; ; attempt++ {
		err := o.forge.SetStatus(ctx, p.commit, p.status)
		if err == nil || attempt == sendAttempts || ctx.Err() != nil || !retry.IsTransient(err) {
			return err
		}
		// Do not retry a status that a newer one has replaced.
		if last, known := o.latest(p.commit); known && last.status != p.status {
			return err
		}
		time.Sleep(time.Duration(attempt) * retryDelay)
	}
}

// flush waits until every status is sent, or ctx ends.
func (o *outbox) flush(ctx context.Context) {
	o.mu.Lock()
	idle := o.idle
	o.mu.Unlock()
	if idle != nil {
		select {
		case <-idle:
		case <-ctx.Done():
		}
	}
}
