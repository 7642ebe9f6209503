package policy

import (
	"cmp"
	"encoding/json"
	"strconv"

	"github.com/pulsync/pulsync/pkg/internal/core/resource"
)

// BulkTopic is an existing topic as a bulk read shows it. It spares the reads
// whose answer is the expected one, and is never the reason for a write.
type BulkTopic struct {
	// Partitions is nil unless the listing may stand in for the topic's metadata.
	Partitions *int32
	// Fields are the policies that the broker's record has a place for. Others are not known.
	Fields        map[string]bool
	Local, Global StoredPolicies
}

// StoredPolicies is the broker's own record of a topic's policies in one scope.
type StoredPolicies = record

// storedAt is a policy's place in that record.
type storedAt struct {
	path []string
	// convert gives what the policy's endpoint would, if that is not simply the value at path.
	convert func(StoredPolicies) (json.RawMessage, error)
}

func storedAs(path ...string) storedAt { return storedAt{path: path} }

// InBulk reports whether a bulk read can show the policy.
func (p *Policy) InBulk() bool { return p.stored.path != nil || p.Name == PartitionsKey }

// FromBulk gives the policy's values by a bulk read, if it shows them.
func (p *Policy) FromBulk(s *BulkTopic) (values resource.Values, shown bool) {
	var raw json.RawMessage
	var err error
	switch {
	case s == nil:
		return nil, false
	case p.Name == PartitionsKey && s.Partitions != nil:
		raw = strconv.AppendInt(nil, int64(*s.Partitions), 10)
	case p.stored.path == nil || !s.Fields[p.stored.path[0]]:
		return nil, false
	case p.scope == globalScope:
		raw, err = p.stored.in(s.Global)
	default:
		raw, err = p.stored.in(s.Local)
	}
	if err == nil {
		values, err = p.parse(raw)
	}
	return values, err == nil
}

func (at storedAt) in(policies StoredPolicies) (json.RawMessage, error) {
	if at.convert != nil {
		return at.convert(policies)
	}
	return policies.at(at.path...)
}

// confirmed gives a policy's values if the bulk read shows just what is declared, with no claim to give up.
func (p *Policy) confirmed(t Target) (resource.Values, bool) {
	values, shown := p.FromBulk(t.Bulk)
	if !shown || t.Declared == nil {
		return nil, false
	}
	if p.Name == inactiveTopicsName && t.Declared.Values[InactiveTopicsKey].IsUnset() && len(t.keysOf(p)) > 0 && values[InactiveTopicsKey] == KeepIdle {
		// The plan gives a topic this value although no manifest declares it.
		return values, true
	}
	for _, key := range t.keysOf(p) {
		if want := t.Declared.Values[key]; !want.IsSet() || !p.Satisfied(want, values[key]) {
			return nil, false
		}
	}
	for key, value := range values {
		if !p.Satisfied(t.Declared.Values[key], value) {
			return nil, false
		}
	}
	return values, true
}

var storedDelay = storedAt{path: place("delayedDeliveryEnabled"), convert: func(policies StoredPolicies) (json.RawMessage, error) {
	active, tick := policies["delayedDeliveryEnabled"], policies["delayedDeliveryTickTimeMillis"]
	if active == nil || tick == nil {
		return nil, nil
	}
	longest := json.RawMessage(cmp.Or(string(policies["delayedDeliveryMaxDelayInMillis"]), "0"))
	return json.Marshal(record{"active": active, "tickTime": tick, "maxDeliveryDelayInMillis": longest})
}}

var storedSubscriptionRates = storedAt{path: place("subscriptionPolicies"), convert: func(policies StoredPolicies) (json.RawMessage, error) {
	var bySubscription map[string]record
	if raw := policies["subscriptionPolicies"]; raw == nil {
		return nil, nil
	} else if err := json.Unmarshal(raw, &bySubscription); err != nil {
		return nil, err
	}
	rates := record{}
	for subscription, own := range bySubscription {
		rates[subscription] = own["dispatchRate"]
	}
	return json.Marshal(rates)
}}
