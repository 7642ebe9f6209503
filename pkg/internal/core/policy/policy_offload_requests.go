package policy

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/pulsync/pulsync/pkg/internal/base/secret"
	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
)

// offloadThresholds have their own endpoints, which need no driver. Older brokers and create requests keep them at the top level of the namespace's record.
var offloadThresholds = []struct{ key, topLevel, path string }{
	{offloadBytesKey, "offload_threshold", "/offloadThreshold"},
	{offloadSecondsKey, "offload_threshold_in_seconds", "/offloadThresholdInSeconds"},
	{offloadLagKey, "offload_deletion_lag_ms", "/offloadDeletionLagMs"},
}

func isSetAtTopLevel(raw json.RawMessage) bool { return !isEmpty(raw) && string(raw) != "-1" }

func readTopicOffload(ctx context.Context, t Target, p *Policy) (json.RawMessage, error) {
	raw, err := p.readEndpoint(ctx, t)
	if err != nil {
		return nil, err
	}
	var keys record
	if !isEmpty(raw) && json.Unmarshal(raw, &keys) != nil {
		return nil, adminapi.ErrBadReply
	}
	return withoutOldBrokerDefaults(ctx, t, p, keys)
}

// withoutOldBrokerDefaults drops the undeclared values that an old broker fills in: a read priority, and -1 for a namespace's thresholds.
// On a recent broker someone has set those values on purpose, to override broker.conf.
func withoutOldBrokerDefaults(ctx context.Context, t Target, p *Policy, keys record) (json.RawMessage, error) {
	value := valueOr(t.Declared, resource.Declared{Values: t.Intended}).Values[resource.Key(p.Name)]
	wanted, kept := decoded[record](value), maps.Clone(keys)
	maps.DeleteFunc(kept, func(key string, raw json.RawMessage) bool {
		isOldDefault := key == offloadPriorityKey && string(raw) == `"`+tieredStorageFirst+`"` ||
			t.ID.Kind == resource.Namespace && isThreshold(key) && string(raw) == "-1"
		return isOldDefault && wanted[key] == nil
	})
	if len(kept) < len(keys) {
		isOld, err := adminapi.IsOldBroker(ctx, t.Client)
		if err != nil {
			return nil, err
		}
		if isOld {
			keys = kept
		}
	}
	return json.Marshal(keys)
}

func readNamespaceOffload(ctx context.Context, t Target, p *Policy) (json.RawMessage, error) {
	document, err := p.kind.readRecord(ctx, t)
	if err != nil {
		return nil, err
	}
	return offloadIn(ctx, t, p, document)
}

// offloadIn collects the offload policies and thresholds from a namespace's record.
func offloadIn(ctx context.Context, t Target, p *Policy, document record) (json.RawMessage, error) {
	keys := record{}
	if nested := document["offload_policies"]; !isEmpty(nested) && json.Unmarshal(nested, &keys) != nil {
		return nil, adminapi.ErrBadReply
	}
	for _, threshold := range offloadThresholds {
		if raw := document[threshold.topLevel]; isEmpty(keys[threshold.key]) && isSetAtTopLevel(raw) {
			keys[threshold.key] = raw
		}
	}
	return withoutOldBrokerDefaults(ctx, t, p, keys)
}

func setNamespaceOffload(ctx context.Context, t Target, p *Policy, _ string, value resource.Value) error {
	document, err := p.kind.readRecord(ctx, t)
	if err != nil {
		return err
	}
	raw, err := offloadIn(ctx, t, p, document)
	if err != nil {
		return err
	}
	want, live, err := offloadToSend(value, raw)
	if err != nil {
		return err
	}
	// After a failure, sendNext sends nothing more.
	sendNext := func(method, path string, body []byte) {
		if err == nil {
			err = send(ctx, t, adminapi.Request{Method: method, Path: namespacePath(t.ID) + path, Body: body})
		}
	}
	wanted := recast[record](want)
	for _, threshold := range offloadThresholds {
		// On older brokers a top-level threshold survives when the offload policies are removed or replaced.
		if wanted[threshold.key] == nil && isSetAtTopLevel(document[threshold.topLevel]) {
			sendNext(http.MethodPut, threshold.path, []byte("-1"))
		}
	}
	if want.ManagedLedgerOffloadDriver != nil {
		sendNext(http.MethodPost, "/offloadPolicies", encode(want))
		return withoutOffloadSecrets(p, err, want)
	}
	current := recast[record](live)
	if slices.ContainsFunc(slices.Collect(maps.Keys(current)), func(key string) bool { return wanted[key] == nil }) {
		sendNext(http.MethodDelete, "/removeOffloadPolicies", nil)
		current = nil
	}
	for _, threshold := range offloadThresholds {
		if raw := wanted[threshold.key]; raw != nil && string(raw) != string(current[threshold.key]) {
			sendNext(http.MethodPut, threshold.path, raw)
		}
	}
	return err
}

// offloadToSend decodes the live value, and returns the declared value with its masked credentials taken from there.
func offloadToSend(declared resource.Value, raw json.RawMessage) (want, live offloadWire, err error) {
	if !isEmpty(raw) && json.Unmarshal(raw, &live) != nil {
		return want, live, adminapi.ErrBadReply
	}
	live = valueOr(normalizeOffload(live), offloadWire{})
	want, complete := unmaskOffload(decoded[offloadWire](declared), live)
	if !complete {
		err = errors.New(offloadField + " has " + secret.Mask + " for a credential that the broker does not hold; write the credential itself")
	}
	return want, live, err
}

// withoutOffloadSecrets masks every credential that was sent, including the live ones that offloadToSend added.
func withoutOffloadSecrets(p *Policy, err error, sent offloadWire) error {
	return p.kind.withoutSecrets(err, resource.Values{resource.Key(p.Name): resource.ValueOf(sent)})
}

func setTopicOffload(ctx context.Context, t Target, p *Policy, _ string, value resource.Value) error {
	raw, err := p.readEndpoint(ctx, t)
	if err != nil {
		return err
	}
	want, _, err := offloadToSend(value, raw)
	if err != nil {
		return err
	}
	err = withoutOffloadSecrets(p, p.sendBody(ctx, t, "", resource.ValueOf(want).JSON), want)
	if want.ManagedLedgerOffloadDriver == nil && adminapi.HasStatus(err, http.StatusPreconditionFailed) {
		return fmt.Errorf("this broker takes a topic's thresholds only with a driver; add managedLedgerOffloadDriver and its bucket, or declare them on the namespace (%w)", err)
	}
	return err
}
