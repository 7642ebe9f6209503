package knativetest

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cloudevents/sdk-go/v2/event"
	cehttp "github.com/cloudevents/sdk-go/v2/protocol/http"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// relay stands in for the Broker. It filters, retries and dead-letters as the shipped Triggers say, without their delays.
type relay struct {
	*httptest.Server
	t        *testing.T
	triggers []object
	inFlight sync.WaitGroup

	mu       sync.Mutex
	services map[string]string
	attempts []string
}

func newRelay(t *testing.T) *relay {
	r := &relay{t: t, triggers: shipped(t, "triggers.yaml", "Trigger"), services: map[string]string{}}
	r.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		ce, err := cehttp.NewEventFromHTTPRequest(request)
		if err != nil {
			t.Errorf("the relay got no CloudEvent: %v", err)
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		r.publish(*ce)
		w.WriteHeader(http.StatusAccepted)
	}))
	t.Cleanup(func() {
		r.inFlight.Wait()
		r.Close()
	})
	return r
}

func (r *relay) register(service, url string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.services[service] = url
}

func (r *relay) publish(ce event.Event) {
	for _, trigger := range r.triggers {
		if matches(trigger.Spec.Filter.Attributes, ce) {
			r.inFlight.Go(func() { r.deliver(trigger, ce.Clone()) })
		}
	}
}

func matches(filter map[string]string, ce event.Event) bool {
	for name, want := range filter {
		got := fmt.Sprint(ce.Extensions()[name])
		if name == "type" {
			got = ce.Type()
		}
		if got != want {
			return false
		}
	}
	return true
}

func (r *relay) deliver(trigger object, ce event.Event) {
	delivery := trigger.Spec.Delivery
	status := r.post(trigger.Spec.Subscriber, ce)
	for n := 0; n < delivery.Retry && brokerRetries(status); n++ {
		time.Sleep(20 * time.Millisecond)
		status = r.post(trigger.Spec.Subscriber, ce)
	}
	if status/100 != 2 {
		ce.SetExtension("knativeerrordest", trigger.Spec.Subscriber.Ref.Name)
		ce.SetExtension("knativeerrorcode", status)
		r.post(delivery.DeadLetterSink, ce)
	}
}

func brokerRetries(status int) bool {
	return status >= 500 || slices.Contains([]int{0, 404, 408, 409, 429}, status)
}

// post returns 0 if there is no answer.
func (r *relay) post(to destination, ce event.Event) (status int) {
	r.mu.Lock()
	url := r.services[to.Ref.Name] + to.URI
	r.mu.Unlock()
	request, err := cehttp.NewHTTPRequestFromEvent(context.Background(), url, ce)
	if err != nil {
		r.t.Error(err)
		return 0
	}
	if response, err := http.DefaultClient.Do(request); err == nil {
		_ = response.Body.Close()
		status = response.StatusCode
		if response.Header.Get("Ce-Id") != "" || strings.Contains(response.Header.Get("Content-Type"), "cloudevents") {
			r.t.Errorf("%s replied with an event", to.Ref.Name)
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.attempts = append(r.attempts, fmt.Sprintf("%s%s %d", strings.TrimPrefix(to.Ref.Name, "pulsync-"), to.URI, status))
	return status
}

// takeAttempts waits until no delivery is in flight, and returns the attempts since the last call.
func (r *relay) takeAttempts() (attempts []string) {
	r.inFlight.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	attempts, r.attempts = r.attempts, nil
	return attempts
}

// wantAttempts checks the result of takeAttempts, in any order.
func (r *relay) wantAttempts(want ...string) {
	r.t.Helper()
	if diff := cmp.Diff(want, r.takeAttempts(), cmpopts.SortSlices(strings.Compare), cmpopts.EquateEmpty()); diff != "" {
		r.t.Fatalf("deliveries (-want +got):\n%s", diff)
	}
}
