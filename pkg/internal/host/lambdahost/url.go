package lambdahost

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/aws/aws-lambda-go/events"
)

// serveURL answers a Function URL's request. The library's own adapter serves only streamed responses.
func serveURL(ctx context.Context, handler http.Handler, event events.LambdaFunctionURLRequest) (events.LambdaFunctionURLResponse, error) {
	if event.RequestContext.HTTP.Method == "" {
		return events.LambdaFunctionURLResponse{}, errors.New("the event is not an HTTP request; call this function through its Function URL")
	}
	w := &response{header: http.Header{}}
	if request, err := requestOf(ctx, event); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
	} else {
		handler.ServeHTTP(w, request)
	}
	return w.event(), nil
}

func requestOf(ctx context.Context, event events.LambdaFunctionURLRequest) (*http.Request, error) {
	body := []byte(event.Body)
	if event.IsBase64Encoded {
		var err error
		if body, err = base64.StdEncoding.DecodeString(event.Body); err != nil {
			return nil, fmt.Errorf("the body is not base64: %w", err)
		}
	}
	request, err := http.NewRequestWithContext(ctx, event.RequestContext.HTTP.Method, "/", bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if request.URL, err = url.ParseRequestURI(cmp.Or(event.RawPath, "/")); err != nil {
		return nil, err
	}
	request.URL.RawQuery = event.RawQueryString
	request.Host, request.RemoteAddr = event.RequestContext.DomainName, event.RequestContext.HTTP.SourceIP
	for name, value := range event.Headers {
		request.Header.Set(name, value)
	}
	return request, nil
}

// response is an http.ResponseWriter that buffers the reply.
type response struct {
	header http.Header
	status int
	body   bytes.Buffer
}

func (r *response) Header() http.Header { return r.header }

func (r *response) WriteHeader(status int) { r.status = cmp.Or(r.status, status) }

func (r *response) Write(data []byte) (int, error) {
	r.WriteHeader(http.StatusOK)
	return r.body.Write(data)
}

func (r *response) event() events.LambdaFunctionURLResponse {
	event := events.LambdaFunctionURLResponse{StatusCode: cmp.Or(r.status, http.StatusOK), Headers: map[string]string{}, Body: r.body.String()}
	for name, values := range r.header {
		event.Headers[name] = strings.Join(values, ",")
	}
	if !utf8.ValidString(event.Body) {
		event.Body, event.IsBase64Encoded = base64.StdEncoding.EncodeToString(r.body.Bytes()), true
	}
	return event
}
