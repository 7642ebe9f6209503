package httphost

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/cloudevents/sdk-go/v2/event"
	cehttp "github.com/cloudevents/sdk-go/v2/protocol/http"

	"github.com/pulsync/pulsync/pkg/internal/base/retry"
	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/trigger"
)

const (
	// functionAttribute is the CloudEvent extension by which Knative's Triggers route a hint to its function.
	functionAttribute = "pulsyncfunction"
	// sendTimeout is below the 10 s that a forge waits for the webhook's answer.
	sendTimeout  = 8 * time.Second
	sendAttempts = 3
)

// sink sends hints to the Knative Broker that a SinkBinding names in K_SINK.
type sink struct {
	url        string
	extensions map[string]string
	client     *http.Client
	config     *config.Config
}

func newSink(settings *config.Config) (*sink, error) {
	s := &sink{url: os.Getenv("K_SINK"), config: settings}
	if parsed, err := url.Parse(s.url); err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return nil, errors.New("K_SINK is not an HTTP address; bind this Service to a Broker with a SinkBinding, or run `pulsync serve`, which needs none")
	}
	var err error
	if s.extensions, err = readOverrides(); err != nil {
		return nil, fmt.Errorf("K_CE_OVERRIDES: %w; correct the SinkBinding's ceOverrides", err)
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	if certificates := os.Getenv("K_CA_CERTS"); certificates != "" {
		roots, found := config.RootsWith([]byte(certificates))
		if !found {
			return nil, errors.New("K_CA_CERTS holds no certificate; give them in PEM form")
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	}
	// Following a redirect would turn the POST into a GET, whose success would be mistaken for a delivery.
	s.client = &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	return s, nil
}

func readOverrides() (map[string]string, error) {
	var overrides struct {
		Extensions map[string]string `json:"extensions"`
	}
	if err := json.Unmarshal([]byte(cmp.Or(os.Getenv("K_CE_OVERRIDES"), "{}")), &overrides); err != nil {
		return nil, err
	}
	probe := event.New()
	for name, value := range overrides.Extensions {
		if err := probe.Context.SetExtension(name, value); err != nil {
			return nil, fmt.Errorf("extension %q: %w", name, err)
		}
	}
	return overrides.Extensions, nil
}

// Send returns nil once the sink has accepted the hint.
func (s *sink) Send(ctx context.Context, h trigger.Hint) error {
	source, _ := s.config.Source(h.Source)
	if source.Function() == "" {
		return retry.Permanent(fmt.Errorf("no function serves a source named %q", h.Source))
	}
	ce, err := h.CloudEvent()
	if err != nil {
		return retry.Permanent(err)
	}
	for name, value := range s.extensions {
		ce.SetExtension(name, value)
	}
	ce.SetExtension(functionAttribute, source.Function())

	// Ignore the caller's deadline: the hint that resumes a run is sent just when that deadline expires.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), sendTimeout)
	defer cancel()
	delays := backoff.NewExponentialBackOff()
	delays.InitialInterval = 100 * time.Millisecond
	_, err = backoff.Retry(ctx, func() (struct{}, error) { return struct{}{}, s.post(ctx, ce) },
		backoff.WithBackOff(delays), backoff.WithMaxTries(sendAttempts))
	if err != nil {
		return fmt.Errorf("send to K_SINK: %w", err)
	}
	return nil
}

func (s *sink) post(ctx context.Context, ce event.Event) error {
	request, err := cehttp.NewHTTPRequestFromEvent(ctx, s.url, ce)
	if err != nil {
		return backoff.Permanent(err)
	}
	response, err := s.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, 4<<10) // lets the connection be reused
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("it answered %s", response.Status)
	}
	return nil
}
