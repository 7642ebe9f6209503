package service

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
)

// Send sends an HTTP request. Its content type is JSON unless headers, which are pairs of name and value, say otherwise.
// A status outside 2xx is an error, and comes with the reply. If no whole reply arrives, the status is 0.
func Send(ctx context.Context, client *http.Client, method, url string, body []byte, headers ...string) (status int, reply []byte, err error) {
	request, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := client.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	if err != nil {
		return 0, nil, fmt.Errorf("%s %s: %w", method, request.URL.Path, err)
	}
	if response.StatusCode/100 != 2 {
		err = fmt.Errorf("%s %s: status %d: %s", method, request.URL.Path, response.StatusCode, content)
	}
	return response.StatusCode, content, err
}
