package admin

import (
	"cmp"
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"
)

// Concurrency is how many requests a connection has in flight at most, unless it is configured.
const Concurrency = 16

// round is how many replies are judged together. It is more than one burst of
// cold requests, which are slow on a healthy broker too.
const round = 32

// Limits bound what one connection asks of its cluster. The zero value is the default.
type Limits struct{ Concurrency, RequestsPerSecond int }

// A signal is what one attempt says of the broker's load.
type signal int

const (
	noSignal signal = iota
	prompt
	slow
	overloaded
)

// limiter admits requests in order of arrival. Its limit halves when the broker
// is overloaded or slow, and grows by one for each limit's worth of prompt replies.
type limiter struct {
	ceiling int
	rate    *rate.Limiter
	// line is held by the first in line, which alone waits for a slot and for the rate.
	line  *semaphore.Weighted
	freed chan struct{}

	mu              sync.Mutex
	limit, inFlight int
	pausedUntil     time.Time
	// wave counts the cuts. A request sent before the last one says nothing of the present limit.
	wave int
	// credit counts prompt replies toward the next raise. The other two count within the round.
	credit, replies, slowReplies int
	observe                      func(limit int)
}

// slot is the right to have one request in flight.
type slot struct{ wave int }

func newLimiter(limits Limits) *limiter {
	ceiling := cmp.Or(limits.Concurrency, Concurrency)
	l := &limiter{ceiling: ceiling, limit: ceiling, line: semaphore.NewWeighted(1), freed: make(chan struct{}, 1), observe: func(int) {}}
	if limits.RequestsPerSecond > 0 {
		l.rate = rate.NewLimiter(rate.Limit(limits.RequestsPerSecond), 1)
	}
	return l
}

// acquire waits until a request may be sent. It fails only when ctx ends.
func (l *limiter) acquire(ctx context.Context) (slot, error) {
	if err := l.line.Acquire(ctx, 1); err != nil {
		return slot{}, err
	}
	defer l.line.Release(1)
	if err := l.awaitRate(ctx); err != nil {
		return slot{}, err
	}
	for {
		taken, pause, ok := l.take()
		if ok {
			return taken, nil
		}
		var resumed <-chan time.Time
		if pause > 0 {
			resumed = time.After(pause)
		}
		select {
		case <-ctx.Done():
			return slot{}, ctx.Err()
		case <-l.freed:
		case <-resumed:
		}
	}
}

// awaitRate does without rate.Limiter.Wait, which gives up before a deadline has come.
func (l *limiter) awaitRate(ctx context.Context) error {
	if l.rate == nil {
		return nil
	}
	turn := l.rate.Reserve()
	select {
	case <-ctx.Done():
		turn.Cancel()
		return ctx.Err()
	case <-time.After(turn.Delay()):
		return nil
	}
}

func (l *limiter) take() (taken slot, pause time.Duration, ok bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if pause = time.Until(l.pausedUntil); pause > 0 || l.inFlight >= l.limit {
		return slot{}, pause, false
	}
	l.inFlight++
	return slot{l.wave}, 0, true
}

// release frees a slot, learns from its request, and admits nothing for the length of the pause.
func (l *limiter) release(s slot, load signal, pause time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.inFlight--
	if until := time.Now().Add(pause); pause > 0 && until.After(l.pausedUntil) {
		l.pausedUntil = until
	}
	if s.wave == l.wave {
		l.adapt(load)
	}
	select {
	case l.freed <- struct{}{}:
	default:
	}
}

func (l *limiter) adapt(load signal) {
	switch load {
	case noSignal:
		return
	case overloaded:
		l.halve(1)
		return
	case slow:
		l.slowReplies++
	case prompt:
		if l.credit++; l.credit >= l.limit && l.limit < l.ceiling {
			l.limit, l.credit = l.limit+1, 0
			l.observe(l.limit)
		}
	}
	if l.replies++; l.replies < round {
		return
	}
	if l.slowReplies > round/2 {
		// A broker may be slow whatever we do, and runs must still end.
		l.halve(max(1, l.ceiling/4))
	}
	l.replies, l.slowReplies = 0, 0
}

func (l *limiter) halve(floor int) {
	l.limit = min(l.limit, max(l.limit/2, floor))
	l.wave++
	l.credit, l.replies, l.slowReplies = 0, 0, 0
	l.observe(l.limit)
}
