package main

import (
	"context"
	"fmt"
	"net/http"
	"time"
)

const (
	startTimeout = 3 * time.Minute
	probeTimeout = 10 * time.Second
	pollInterval = 100 * time.Millisecond
)

// awaitReady polls the admin API, whose port opens well before it is usable.
func (b *broker) awaitReady(ctx context.Context, functions bool) error {
	ctx, cancel := context.WithTimeoutCause(ctx, startTimeout, fmt.Errorf("not ready after %s", startTimeout))
	defer cancel()

	// Pulsar standalone creates this namespace as its last step.
	paths := []string{"/admin/v2/namespaces/public/default"}
	if functions {
		paths = append(paths, "/admin/v2/worker/cluster/leader/ready", "/admin/v3/functions/public/default")
	}
	for _, path := range paths {
		for !b.serves(ctx, path) {
			select {
			case <-ctx.Done():
				return context.Cause(ctx)
			case <-b.jvm.exited:
				return errBrokerExited
			case <-time.After(pollInterval):
			}
		}
	}
	return nil
}

func (b *broker) serves(ctx context.Context, path string) bool {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, b.description.AdminURL+path, nil)
	if err != nil {
		return false
	}
	request.Header.Set("Authorization", "Bearer "+b.token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode/100 == 2
}
