package policy

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
)

// Observe reads whether a resource exists, and what the given policies hold.
func (k *Kind) Observe(ctx context.Context, t Target, policies []*Policy) resource.Live {
	exists, incomplete, err := k.existence(ctx, t)
	if err != nil || !exists {
		return resource.Live{Err: err}
	}
	live := k.Read(ctx, t, policies)
	live.Incomplete = incomplete
	if incomplete != "" {
		for name, err := range live.Read {
			if adminapi.IsAbsent(err) {
				// The policy was deleted with the missing part, so it is unset.
				live.Read[name] = nil
			}
		}
	}
	return live
}

// Exists reports whether a resource exists. Only the broker's own 404 means that it does not.
func (k *Kind) Exists(ctx context.Context, t Target) (bool, error) {
	exists, _, err := k.existence(ctx, t)
	return exists, err
}

// existence reports whether a resource exists. For an undeclared one that is half created or half deleted, it also describes that state.
func (k *Kind) existence(ctx context.Context, t Target) (exists bool, incomplete string, err error) {
	switch {
	case t.Bulk != nil && t.Bulk.Partitions != nil:
		return true, "", nil
	case k.probe != nil && t.Declared == nil:
		exists, err = k.probe(ctx, t)
	case k.exists != nil:
		exists, err = k.exists(ctx, t)
	default:
		_, err = k.readRecord(ctx, t)
		exists, err = adminapi.Present(err)
	}
	switch partial, isPartial := errors.AsType[incompleteError](err); {
	case isPartial && t.Declared == nil:
		return true, partial.state, nil
	case isPartial && partial.remedy == "":
		return false, "", nil
	}
	return exists, "", explainRefusal(err, k.Superuser)
}

// Read reads policies of a resource that is known to exist. Policies with their own endpoints are read concurrently.
func (k *Kind) Read(ctx context.Context, t Target, policies []*Policy) resource.Live {
	values, errs := make([]resource.Values, len(policies)), make([]error, len(policies))
	var reads sync.WaitGroup
	for i, p := range policies {
		var known bool
		if values[i], known = p.confirmedByBulk(t); known || !p.isRead() {
			continue
		}
		read := func() {
			var raw json.RawMessage
			if raw, errs[i] = p.fetch(ctx, t); errs[i] == nil {
				values[i], errs[i] = p.parse(raw)
			}
		}
		if p.recordPath != nil && p.read == nil || i == len(policies)-1 {
			read()
		} else {
			reads.Go(read)
		}
	}
	reads.Wait()

	live := resource.Live{Exists: true, Values: resource.Values{}, Read: make(map[string]error, len(policies))}
	for i, p := range policies {
		if p.isRead() {
			live.Read[p.Name] = p.explain(t, errs[i])
			maps.Copy(live.Values, values[i])
			p.checkUnset(t, &live)
		}
	}
	return live
}

// ReadKey reads one value of a resource that is known to exist.
func (k *Kind) ReadKey(ctx context.Context, t Target, key resource.Key) resource.Value {
	p := k.Policy(key)
	if p.Family && !slices.Contains(t.Recorded, key) {
		t.Recorded = append(slices.Clip(t.Recorded), key)
	}
	return k.Read(ctx, t, []*Policy{p}).Get(key)
}

// isRead reports whether the policy can be read from the broker. A create-only policy can only if it has a read function.
func (p *Policy) isRead() bool { return !p.WriteOnly && (!p.CreateOnly || p.read != nil) }

func (p *Policy) fetch(ctx context.Context, t Target) (json.RawMessage, error) {
	switch {
	case p.read != nil:
		return p.read(ctx, t, p)
	case p.recordPath != nil:
		return p.readFromRecord(ctx, t)
	}
	return p.readEndpoint(ctx, t)
}

func (p *Policy) readFromRecord(ctx context.Context, t Target) (json.RawMessage, error) {
	document, err := p.kind.readRecord(ctx, t)
	if err != nil {
		return nil, err
	}
	return document.at(p.recordPath...)
}

func (p *Policy) readEndpoint(ctx context.Context, t Target) (json.RawMessage, error) {
	return t.Client.Do(ctx, p.request(http.MethodGet, t, ""))
}

// request builds the regular request, without a body. The item is the key within a Family, or "".
func (p *Policy) request(method string, t Target, item string) adminapi.Request {
	path := strings.Replace(cmp.Or(p.path, p.fieldName()), "{item}", adminapi.Escape(item), 1)
	return adminapi.Request{Method: method, Path: p.kind.path(t.ID) + "/" + path, Query: cloneQuery(p.query)}
}

// getValid reads a JSON reply, and fails with adminapi.ErrBadReply unless isValid accepts it. That catches other JSON, such as a proxy's.
func getValid[T any](ctx context.Context, client adminapi.Client, path string, query url.Values, isValid func(T) bool) (T, error) {
	reply, err := adminapi.Get[T](ctx, client, path, query)
	if err == nil && !isValid(reply) {
		return *new(T), adminapi.ErrBadReply
	}
	return reply, err
}

func cloneQuery(query url.Values) url.Values {
	clone := url.Values{}
	maps.Copy(clone, query)
	return clone
}

// parse turns JSON into canonical values: one, or for a family one per key.
func (p *Policy) parse(raw []byte) (resource.Values, error) {
	items := record{"": raw}
	if p.Family && !isEmpty(raw) {
		// Decoding into items itself would put that map on the heap for every policy.
		var family record
		if json.Unmarshal(raw, &family) != nil {
			return nil, adminapi.ErrBadReply
		}
		items = family
	}
	values := resource.Values{}
	for item, raw := range items {
		if isEmpty(raw) {
			continue
		}
		value, err := p.Form.canonical(raw)
		if err != nil {
			return nil, adminapi.ErrBadReply
		}
		key := resource.Key(p.Name)
		if p.Family {
			key = resource.KeyOf(p.Name, item)
		}
		if value.IsSet() {
			values[key] = value
		}
	}
	return values, nil
}

func isEmpty(raw []byte) bool {
	raw = bytes.TrimSpace(raw)
	return len(raw) == 0 || string(raw) == "null"
}

// explain adds the likely cause and the remedy to an error from the broker.
func (p *Policy) explain(t Target, err error) error {
	failure, ok := errors.AsType[*adminapi.Error](err)
	switch {
	case !ok:
		return err
	case failure.Status == http.StatusMethodNotAllowed && strings.Contains(strings.ToLower(failure.Reason), "topic level polic"):
		return fmt.Errorf("the broker has topic policies switched off; set topicLevelPoliciesEnabled=true on it, or declare this on the namespace (%w)", err)
	case failure.Status == http.StatusMethodNotAllowed && strings.Contains(failure.Reason, "Shadow topics are disabled"):
		return fmt.Errorf("the broker has shadow topics switched off; set enableShadowTopics=true on it, or remove the field (%w)", err)
	case failure.Status == http.StatusMethodNotAllowed, failure.Status == http.StatusNotFound && !failure.FromBroker:
		return fmt.Errorf("this broker's version has no endpoint for %s; upgrade it, or remove the field (%w)", p.Name, err)
	case adminapi.IsAbsent(err) && p.kind.explainAbsent != nil:
		return p.kind.explainAbsent(t.ID, err)
	}
	return explainRefusal(err, p.Superuser)
}

func explainRefusal(err error, superuser bool) error {
	switch {
	case !adminapi.IsForbidden(err):
		return err
	case superuser:
		return fmt.Errorf("not permitted: this needs a superuser (%w)", err)
	}
	return fmt.Errorf("not permitted: check the credentials, and that their role is an admin of the tenant (%w)", err)
}

// Settings are a broker's configuration. They include its secrets, so never print them whole.
type Settings map[string]string

// BrokerSettings reads the broker's runtime configuration, which needs a superuser.
func BrokerSettings(ctx context.Context, client adminapi.Client) (Settings, error) {
	return getValid(ctx, client, adminV2+"brokers/configuration/runtime", nil, func(s Settings) bool { return s["clusterName"] != "" })
}

// decimal reads a numeric setting. One that is not set reads as 0.
func (s Settings) decimal(name string) float64 {
	value, _ := strconv.ParseFloat(s[name], 64)
	return value
}

func (s Settings) number(name string) int64 { return int64(s.decimal(name)) }
