package policy

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"mime/multipart"
	"net/http"
	"net/textproto"
	"slices"

	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
)

// setByQuery sends the value as a query parameter that has the field's name.
func setByQuery(ctx context.Context, t Target, p *Policy, _ string, value resource.Value) error {
	request := p.request(http.MethodPost, t, "")
	request.Query.Set(p.fieldName(), value.JSON)
	return send(ctx, t, request)
}

// setByQueryAndBody sends the value twice, because brokers differ in where they expect it.
func setByQueryAndBody(ctx context.Context, t Target, p *Policy, _ string, value resource.Value) error {
	request := p.request(http.MethodPost, t, "")
	request.Query.Set(p.fieldName(), value.JSON)
	request.Body = []byte(value.JSON)
	return send(ctx, t, request)
}

// setByMethod writes a flag whose POST means true whatever the body, and whose DELETE stores false.
func setByMethod(ctx context.Context, t Target, p *Policy, _ string, value resource.Value) error {
	if value.JSON == "true" {
		return send(ctx, t, p.request(http.MethodPost, t, ""))
	}
	return send(ctx, t, p.request(http.MethodDelete, t, ""))
}

// setByPath sends a name as the last segment of the path.
func setByPath(ctx context.Context, t Target, p *Policy, _ string, value resource.Value) error {
	request := p.request(http.MethodPost, t, "")
	request.Path += "/" + adminapi.Escape(*resource.Wire[string](value))
	return send(ctx, t, request)
}

// removeByEmptyWrite removes a policy that has no DELETE, by calling its setter with an empty body.
func removeByEmptyWrite(ctx context.Context, t Target, p *Policy, _ string) error {
	return send(ctx, t, p.request(cmp.Or(p.method, http.MethodPost), t, ""))
}

// removeBySet removes a policy by passing an unset value to its set function.
func removeBySet(ctx context.Context, t Target, p *Policy, item string) error {
	return p.set(ctx, t, p, item, resource.Value{})
}

// readIfServed reads an endpoint that older brokers lack. A missing endpoint counts as unset unless the policy is declared or claimed.
func readIfServed(ctx context.Context, t Target, p *Policy) (json.RawMessage, error) {
	raw, err := p.readEndpoint(ctx, t)
	if adminapi.HasStatus(err, http.StatusNotFound) && !adminapi.IsAbsent(err) && len(t.keysOf(p)) == 0 {
		return nil, nil
	}
	return raw, err
}

// readOverridingFlag reads a flag whose GET also returns false when it is unset. If the applied value is true,
// the flag is inherited and so unset, and a declared false must be written.
func readOverridingFlag(ctx context.Context, t Target, p *Policy) (json.RawMessage, error) {
	own, err := p.readEndpoint(ctx, t)
	if err != nil || string(own) != "false" {
		return own, err
	}
	request := p.request(http.MethodGet, t, "")
	request.Query.Set("applied", "true")
	applied, err := t.Client.Do(ctx, request)
	if string(applied) == "true" {
		return nil, err
	}
	return own, err
}

// readTopicPause reads dispatcherPauseOnAckStatePersistent, whose GET returns false when it is unset, even for the applied value.
// If the namespace has true, a declared false therefore counts as unset until this source has written it.
func readTopicPause(ctx context.Context, t Target, p *Policy) (json.RawMessage, error) {
	own, err := readIfServed(ctx, t, p)
	key := resource.Key(p.Name)
	if err != nil || string(own) != "false" || t.Declared == nil || t.Declared.Values[key].JSON != "false" || slices.Contains(t.Recorded, key) {
		return own, err
	}
	document, err := adminapi.Get[record](ctx, t.Client, namespacePath(t.ID), nil)
	if string(document[pauseField]) == "true" {
		return nil, err
	}
	return own, err
}

// pauseField is the key of dispatcherPauseOnAckStatePersistent in the records of namespaces and topics.
const pauseField = "dispatcherPauseOnAckStatePersistentEnabled"

// setTopicPause writes true before a declared false, because the broker ignores the DELETE that stores false on a topic without policies.
func setTopicPause(ctx context.Context, t Target, p *Policy, item string, value resource.Value) error {
	if t.Declared != nil && t.Declared.Values[resource.Key(p.Name)].JSON == "false" {
		if err := setByMethod(ctx, t, p, item, resource.ValueOf(true)); err != nil {
			return err
		}
	}
	return setByMethod(ctx, t, p, item, value)
}

type formPart struct {
	name, file, contentType string
	content                 []byte
}

func jsonFormPart(name string, document record) formPart {
	return formPart{name: name, contentType: "application/json", content: encode(document)}
}

func sendForm(ctx context.Context, client adminapi.Client, method, path string, parts ...formPart) error {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	for _, part := range parts {
		header := textproto.MIMEHeader{"Content-Disposition": {`form-data; name="` + part.name + `"`}}
		if part.file != "" {
			header.Set("Content-Disposition", multipart.FileContentDisposition(part.name, part.file))
			part.contentType = "application/octet-stream"
		}
		if part.contentType != "" {
			header.Set("Content-Type", part.contentType)
		}
		// Writes to a buffer do not fail.
		writer, _ := form.CreatePart(header)
		_, _ = writer.Write(part.content)
	}
	_ = form.Close()
	_, err := client.Do(ctx, adminapi.Request{Method: method, Path: path, Body: body.Bytes(), ContentType: form.FormDataContentType(), PermanentTexts: []string{notEnabled}})
	return err
}
