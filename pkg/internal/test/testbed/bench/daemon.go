package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed/gitrepo"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/process"
	"github.com/pulsync/pulsync/pkg/internal/trigger"
	"github.com/pulsync/pulsync/pkg/outcome"
)

// daemon is a running `pulsync serve`.
type daemon struct {
	*forge
	process *process.Server
	runs    int
}

// serving calls use once the sweep at start-up is over.
func (f *forge) serving(ctx context.Context, r *route, use func(*daemon) error) error {
	server, err := process.Serve(ctx, f.pulsync, append(f.sourceEnv(r), "PULSYNC_SWEEP_INTERVAL=0"))
	if err != nil {
		return err
	}
	d := &daemon{forge: f, process: server}
	if err = d.awaitRun(ctx, outcome.Counts{}); err == nil {
		err = use(d)
	}
	return errors.Join(err, server.Stop())
}

func (d *daemon) awaitRun(ctx context.Context, want outcome.Counts) error {
	ctx, cancel := context.WithTimeout(ctx, outcomeTimeout)
	defer cancel()
	run, err := d.process.AwaitRun(ctx, d.runs)
	d.runs++
	if err == nil && (!run.Succeeded || run.Counts != want || run.Revision != d.head) {
		err = fmt.Errorf("the run was %+v, want %+v at %s; pulsync logged:\n%s", run, want, d.head, d.process.Output())
	}
	return err
}

// idleRun lasts from a trigger to the log line that ends its run, which must find nothing to do.
func (d *daemon) idleRun(ctx context.Context, r *route, trigger func(context.Context) error) (sample, error) {
	return r.count(d.Tenant, func() (sample, error) {
		start := time.Now()
		if err := trigger(ctx); err != nil {
			return sample{}, err
		}
		err := d.awaitRun(ctx, outcome.Counts{})
		return sample{took: time.Since(start)}, err
	})
}

func (d *daemon) sweep(ctx context.Context, r *route) (sample, error) {
	return d.idleRun(ctx, r, func(ctx context.Context) error { return postHint(ctx, d.process.URL+"/events", trigger.Sweep) })
}

func (d *daemon) redeliver(ctx context.Context, r *route) (sample, error) {
	return d.idleRun(ctx, r, d.deliver)
}

// push lasts from the webhook to the outcome event. Its requests are those of the whole run.
func (d *daemon) push(ctx context.Context, r *route) (sample, error) {
	if err := d.commitEdit(); err != nil {
		return sample{}, err
	}
	return r.count(d.Tenant, func() (sample, error) {
		start := time.Now()
		if err := d.deliver(ctx); err != nil {
			return sample{}, err
		}
		if err := d.listener.awaitSet(ctx, d.edited, d.head); err != nil {
			return sample{}, fmt.Errorf("%w; pulsync logged:\n%s", err, d.process.Output())
		}
		return sample{took: time.Since(start)}, errors.Join(d.awaitRun(ctx, outcome.Counts{Set: 1}), d.verifyTTL(ctx, d.edited))
	})
}

func (d *daemon) deliver(ctx context.Context) error {
	status, err := gitrepo.Deliver(ctx, d.process.WebhookURL(), webhookSecret, d.head, gitrepo.Branch, d.head)
	if err == nil && status != http.StatusAccepted {
		err = fmt.Errorf("the webhook answered %d", status)
	}
	return err
}

func encodeHint(cause string) ([]byte, error) {
	event, err := trigger.Hint{Source: sourceName, Trigger: cause}.CloudEvent()
	if err != nil {
		return nil, err
	}
	return json.Marshal(event)
}

func postHint(ctx context.Context, url, cause string) error {
	body, err := encodeHint(cause)
	if err == nil {
		_, err = post(ctx, url, "application/cloudevents+json", body)
	}
	return err
}

func post(ctx context.Context, url, contentType string, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", contentType)
	return exchange(request)
}
