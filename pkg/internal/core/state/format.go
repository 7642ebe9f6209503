package state

import (
	"encoding/json"
	"fmt"
	"net/url"
	"strings"

	"github.com/pulsync/pulsync/pkg/internal/core/resource"
)

// formatVersion is the version of the records that this release writes.
const formatVersion = 1

const clusterKey = "cluster"

// Entry is one message of the ledger topic. One without a payload deletes its key.
type Entry struct {
	Key     string
	Payload []byte
}

// envelope is the JSON payload of an Entry. Exactly one of its pointers is set.
type envelope struct {
	Version    int         `json:"version"`
	Resource   *Record     `json:"resource,omitempty"`
	Source     *Source     `json:"source,omitempty"`
	Cluster    *Cluster    `json:"cluster,omitempty"`
	Suspension *Suspension `json:"suspension,omitempty"`
	Watch      *Watch      `json:"watch,omitempty"`
	Approval   *Approval   `json:"approval,omitempty"`
	Awaited    *Awaited    `json:"awaited,omitempty"`
}

func entry(key string, content envelope) Entry {
	content.Version = formatVersion
	payload, err := json.Marshal(content)
	if err != nil {
		// The types hold only strings, booleans and the current time, so this cannot happen.
		panic(err)
	}
	return Entry{key, payload}
}

func keyOf(parts ...string) string {
	for i, part := range parts {
		parts[i] = url.PathEscape(part)
	}
	return strings.Join(parts, "/")
}

func recordKey(source string, id resource.ID) string {
	return keyOf("resource", source, string(id.Kind), id.Name, id.Part)
}

// Entry encodes the record.
func (r *Record) Entry() Entry { return entry(recordKey(r.Source, r.ID), envelope{Resource: r}) }

// Tombstone is the entry that deletes the record.
func (r *Record) Tombstone() Entry { return Entry{Key: recordKey(r.Source, r.ID)} }

// Entry encodes the source's record.
func (s Source) Entry() Entry { return entry(keyOf("source", s.Name), envelope{Source: &s}) }

// Tombstone is the entry that deletes the source's record.
func (s Source) Tombstone() Entry { return Entry{Key: keyOf("source", s.Name)} }

// Entry encodes the cluster's record.
func (c Cluster) Entry() Entry { return entry(clusterKey, envelope{Cluster: &c}) }

// Keys returns the keys of all the entries that make up the ledger.
func (l *Ledger) Keys() map[string]bool {
	keys := map[string]bool{clusterKey: true}
	for name := range l.Sources {
		keys[keyOf("source", name)] = true
	}
	for key := range l.suspensions {
		keys[key] = true
	}
	for key := range l.watches {
		keys[key] = true
	}
	for key := range l.approvals {
		keys[key] = true
	}
	for source := range l.Awaited {
		keys[keyOf("awaited", source)] = true
	}
	for _, record := range l.Records("") {
		keys[recordKey(record.Source, record.ID)] = true
	}
	return keys
}

// Size is the number of Keys.
func (l *Ledger) Size() int {
	size := 1 + len(l.Sources) + len(l.suspensions) + len(l.watches) + len(l.approvals) + len(l.Awaited)
	for _, records := range l.records {
		size += len(records)
	}
	return size
}

// Apply updates the ledger with an entry that was read from the topic.
func (l *Ledger) Apply(e Entry) error {
	if len(e.Payload) == 0 {
		l.deleteKey(e.Key)
		return nil
	}
	var content envelope
	err := json.Unmarshal(e.Payload, &content)
	if err != nil {
		// A later format may have changed the type of any other field, so decode the version alone.
		var head struct{ Version int }
		_ = json.Unmarshal(e.Payload, &head)
		content.Version = head.Version
	}
	if content.Version > formatVersion {
		return fmt.Errorf("ledger record %q has format version %d, and this release knows %d; upgrade pulsync", e.Key, content.Version, formatVersion)
	}
	if err != nil || content.Version != formatVersion {
		return fmt.Errorf("ledger message %q is not a pulsync record; publish an empty message with that key to delete it, and let only pulsync write to the ledger", e.Key)
	}
	switch {
	case content.Resource != nil:
		l.Put(content.Resource)
	case content.Source != nil:
		l.Sources[content.Source.Name] = *content.Source
	case content.Suspension != nil:
		l.suspensions[content.Suspension.key()] = *content.Suspension
	case content.Watch != nil:
		l.watches[watchKey(content.Watch.Source, content.Watch.ID)] = *content.Watch
	case content.Approval != nil:
		l.approvals[content.Approval.key()] = *content.Approval
	case content.Awaited != nil:
		l.Awaited[content.Awaited.Source] = *content.Awaited
	case content.Cluster != nil:
		l.Cluster = *content.Cluster
	}
	return nil
}

func partsOf(key string) []string {
	parts := strings.Split(key, "/")
	for i, part := range parts {
		parts[i], _ = url.PathUnescape(part)
	}
	return parts
}

// SourceOfKey returns the source that the key of a resource's or a source's record belongs to, or "" for any other key.
func SourceOfKey(key string) string {
	if parts := partsOf(key); len(parts) > 1 && (parts[0] == "resource" || parts[0] == "source") {
		return parts[1]
	}
	return ""
}

func (l *Ledger) deleteKey(key string) {
	switch parts := partsOf(key); {
	case parts[0] == "resource" && len(parts) == 5:
		l.Drop(parts[1], resource.ID{Kind: resource.Kind(parts[2]), Name: parts[3], Part: parts[4]})
	case parts[0] == "suspension":
		delete(l.suspensions, key)
	case parts[0] == "watch":
		delete(l.watches, key)
	case parts[0] == "approval":
		delete(l.approvals, key)
	case parts[0] == "awaited" && len(parts) == 2:
		delete(l.Awaited, parts[1])
	case parts[0] == "source" && len(parts) == 2:
		delete(l.Sources, parts[1])
	}
}
