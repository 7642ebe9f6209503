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
	sendTimeout = 10 * time.Second
	sendTries   = 3
	retryDelay  = 300 * time.Millisecond
	maxUnsent   = 16
)

// outbox sends statuses in order, beside whoever posts them.
type outbox struct {
	forge forge.Client
	log   *slog.Logger

	mu     sync.Mutex
	unsent []*posting
	last   *posting
	// idle is closed when the sender has ended. It is nil while there is none.
	idle chan struct{}
}

type posting struct {
	commit string
	status forge.Status
	// lost means that the forge did not take it.
	lost bool
}

// post returns at once. It replaces a status of the same commit that is still waiting.
func (o *outbox) post(commit string, status forge.Status) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.last = &posting{commit: commit, status: status}
	if o.idle == nil {
		o.idle = make(chan struct{})
		go o.drain(o.last)
		return
	}
	o.unsent = append(slices.DeleteFunc(o.unsent, func(p *posting) bool { return p.commit == commit }), o.last)
	o.unsent = o.unsent[max(0, len(o.unsent)-maxUnsent):]
}

// latest is the last status posted, if it was for this commit.
func (o *outbox) latest(commit string) (last posting, known bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.last == nil || o.last.commit != commit {
		return posting{}, false
	}
	return *o.last, true
}

func (o *outbox) drain(p *posting) {
	for p != nil {
		err := o.send(p)
		if err != nil {
			o.log.Warn("the commit status was not set", "revision", p.commit, "state", p.status.State, "error", err)
		}
		o.mu.Lock()
		p.lost = err != nil
		if len(o.unsent) > 0 {
			p, o.unsent = o.unsent[0], o.unsent[1:]
		} else {
			close(o.idle)
			p, o.idle = nil, nil
		}
		o.mu.Unlock()
	}
}

func (o *outbox) send(p *posting) error {
	// It outlives the run that posted it.
	ctx, cancel := context.WithTimeout(context.Background(), sendTimeout)
	defer cancel()
	for try := 1; ; try++ {
		err := o.forge.SetStatus(ctx, p.commit, p.status)
		if err == nil || try == sendTries || ctx.Err() != nil || !retry.IsTransient(err) {
			return err
		}
		if last, known := o.latest(p.commit); known && last.status != p.status {
			return err
		}
		time.Sleep(time.Duration(try) * retryDelay)
	}
}

// flush waits until all is sent, or ctx ends.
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
