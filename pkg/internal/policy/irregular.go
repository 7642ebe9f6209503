package policy

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"

	"github.com/pulsync/pulsync/pkg/internal/api"
	"github.com/pulsync/pulsync/pkg/internal/resource"
)

// setByQuery sends the value as a query parameter named like the path.
func setByQuery(ctx context.Context, t Target, p *Policy, _ string, value resource.Value) error {
	request := p.request(http.MethodPost, t)
	request.Query.Set(p.fieldName(), value.JSON)
	return send(ctx, t, request)
}

// setByQueryAndBody is for an endpoint that has taken the value in either place.
func setByQueryAndBody(ctx context.Context, t Target, p *Policy, _ string, value resource.Value) error {
	request := p.request(http.MethodPost, t)
	request.Query.Set(p.fieldName(), value.JSON)
	request.Body = []byte(value.JSON)
	return send(ctx, t, request)
}

// setByMethod writes a flag whose POST means true whatever the body, and whose DELETE stores false.
func setByMethod(ctx context.Context, t Target, p *Policy, _ string, value resource.Value) error {
	if value.JSON == "true" {
		return send(ctx, t, p.request(http.MethodPost, t))
	}
	return send(ctx, t, p.request(http.MethodDelete, t))
}

// setByPath sends a name as the last segment of the path.
func setByPath(ctx context.Context, t Target, p *Policy, _ string, value resource.Value) error {
	request := p.request(http.MethodPost, t)
	request.Path += "/" + api.Escape(*resource.Wire[string](value))
	return send(ctx, t, request)
}

// removeByEmptyWrite clears a policy that has no DELETE, but whose setter takes nothing for a value.
func removeByEmptyWrite(ctx context.Context, t Target, p *Policy, _ string) error {
	return send(ctx, t, p.request(cmp.Or(p.method, http.MethodPost), t))
}

// readRecent reads an endpoint that older brokers lack. That is no fault in a
// look at every policy, as long as nobody declares or claims this one.
func readRecent(ctx context.Context, t Target, p *Policy) (json.RawMessage, error) {
	raw, err := p.readEndpoint(ctx, t)
	if api.HasStatus(err, http.StatusNotFound) && !api.IsAbsent(err) && len(t.keysOf(p)) == 0 {
		return nil, nil
	}
	return raw, err
}

// readOverridingFlag reads a flag whose GET says false when it is unset. If
// the applied value is true all the same, it is inherited, and a declared false
// must be written.
func readOverridingFlag(ctx context.Context, t Target, p *Policy) (json.RawMessage, error) {
	own, err := p.readEndpoint(ctx, t)
	if err != nil || string(own) != "false" {
		return own, err
	}
	request := p.request(http.MethodGet, t)
	request.Query.Set("applied", "true")
	applied, err := t.Client.Do(ctx, request)
	if string(applied) == "true" {
		return nil, err
	}
	return own, err
}
