package trigger

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/cloudevents/sdk-go/v2/event"
	cehttp "github.com/cloudevents/sdk-go/v2/protocol/http"

	"github.com/pulsync/pulsync/pkg/internal/base/bounded"
	"github.com/pulsync/pulsync/pkg/internal/base/trace"
)

const maxEventSize = 1 << 20

// ReadEvent reads a request's CloudEvent, binary or structured.
func ReadEvent(r *http.Request) (event.Event, error) {
	body, err := bounded.ReadBody(r.Body, r.ContentLength, maxEventSize)
	if errors.Is(err, bounded.ErrTooLarge) {
		return event.Event{}, fmt.Errorf("the event is larger than %d MiB", maxEventSize>>20)
	} else if err != nil {
		return event.Event{}, fmt.Errorf("read the event: %w", err)
	}
	ce, err := cehttp.NewEventFromHTTPRequest(&http.Request{Header: r.Header, Body: io.NopCloser(bytes.NewReader(body))})
	if err == nil {
		err = ce.Validate()
	}
	if err != nil {
		return event.Event{}, fmt.Errorf("not a CloudEvent: %w", err)
	}
	if parent := trace.Parent(traceParentOf(*ce), r.Header.Get(trace.Name)); parent != "" {
		ce.SetExtension(trace.Name, parent)
	}
	return *ce, nil
}
