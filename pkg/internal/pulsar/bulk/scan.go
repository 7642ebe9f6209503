package bulk

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/pulsar/bus"
	"github.com/pulsync/pulsync/pkg/internal/pulsar/failover"
)

// globalPrefix starts the key of a topic's global policies. Before Pulsar 4, both scopes shared one key.
const globalPrefix = "__G__"

// maxMessages bounds the scan of a system topic that is never compacted.
const maxMessages = 200_000

// maxScanBytes bounds the keys and decoded messages of one scan, and so what it keeps in memory. A broker's message decodes to about 500 bytes.
const maxScanBytes = 128 << 20

// scannedPolicies holds the result of reading a system topic to its end.
type scannedPolicies struct {
	// fields are the policies that the latest schema knows.
	fields map[string]bool
	byKey  map[string]*keyPolicies
	// lastRead has the position of the last message in each partition that has any.
	lastRead map[string]bus.End
	// parsed has each distinct set of policies by its text. Most topics of a namespace share theirs with others.
	parsed map[string]policy.StoredPolicies
	// size counts toward maxScanBytes.
	size int
}

// keyPolicies holds the latest policies that were published under one message key.
type keyPolicies struct {
	local, global policy.StoredPolicies
	// partition is where the key was first seen. A key in two partitions is ambiguous, because their order is unknown.
	partition string
	ambiguous bool
}

// lookup returns a topic's policies in both scopes. It returns nothing, not even the fields, if they are ambiguous.
func (s *scannedPolicies) lookup(topic string) (fields map[string]bool, local, global policy.StoredPolicies) {
	for _, key := range []string{topic, globalPrefix + topic} {
		switch found := s.byKey[key]; {
		case found == nil:
		case found.ambiguous, found.global != nil && global != nil:
			return nil, nil, nil
		case key == topic:
			local, global = found.local, found.global
		case found.global != nil:
			global = found.global
		}
	}
	return s.fields, local, global
}

func (r *Reader) scan(ctx context.Context, namespace string, partitions []string, waitsForOutage bool) (*scannedPolicies, error) {
	schemas := &schemas{admin: r.admin, namespace: namespace, byVersion: map[uint64]*writerSchema{}}
	latest := sync.OnceValues(func() (*writerSchema, error) {
		if !r.usesSystemTopics(ctx, namespace) {
			return nil, errors.New("the broker is not known to keep them in its system topics")
		}
		return schemas.fetch(ctx, "")
	})
	var prefetch sync.WaitGroup
	defer prefetch.Wait()
	prefetch.Go(func() { _, _ = latest() })

	if _, err := adminapi.Memo(r.cache, "connect", func() (pulsar.Client, error) { return r.bus.Connect(ctx, partitions[0]) }); err != nil {
		return nil, err
	}
	readCtx := ctx
	if !waitsForOutage {
		readCtx = failover.Without(ctx)
	}
	read, seen := &scannedPolicies{byKey: map[string]*keyPolicies{}, lastRead: map[string]bus.End{}}, 0
	for _, partition := range partitions {
		var last pulsar.MessageID
		err := r.bus.ReadAll(readCtx, partition, func(message pulsar.Message) error {
			if seen++; seen > maxMessages {
				return fmt.Errorf("%s has more than %d messages", partition, maxMessages)
			}
			// This also waits for the prefetch, because schemas is not safe for concurrent use.
			if _, err := latest(); err != nil {
				return err
			}
			last = message.ID()
			return read.add(ctx, partition, message, schemas)
		})
		if err != nil {
			return nil, err
		}
		if last != nil {
			read.lastRead[partition] = bus.EndAt(last)
		}
	}
	schema, err := latest()
	if err != nil {
		return nil, err
	}
	read.fields, read.parsed = schema.fields, nil
	return read, nil
}

// event is the part of the broker's PulsarEvent that matters here.
type event struct {
	Type   string `json:"eventType"`
	Action string `json:"actionType"`
	Topic  struct {
		Policies json.RawMessage `json:"policies"`
	} `json:"topicPoliciesEvent"`
}

func (s *scannedPolicies) add(ctx context.Context, partition string, message pulsar.Message, schemas *schemas) error {
	key := message.Key()
	if s.size += len(key); s.size > maxScanBytes {
		return fmt.Errorf("the messages of %s have more than %d bytes", partition, maxScanBytes)
	}
	found := s.byKey[key]
	if found == nil {
		found = &keyPolicies{partition: partition}
		s.byKey[key] = found
	}
	found.ambiguous = found.ambiguous || found.partition != partition
	if len(message.Payload()) == 0 {
		found.local, found.global = nil, nil
		return nil
	}

	schema, err := schemas.withVersion(ctx, message.SchemaVersion())
	if err != nil {
		return err
	}
	text, err := schema.toJSON(message.Payload())
	s.size += len(text)
	var e event
	if err != nil || json.Unmarshal(text, &e) != nil || e.Type != "TOPIC_POLICY" || key == "" {
		return fmt.Errorf("message %s of %s is not a topic's policies", message.ID(), partition)
	}
	policies, err := s.parse(e.Topic.Policies)
	if err != nil {
		return fmt.Errorf("message %s of %s: %w", message.ID(), partition, err)
	}
	isGlobal := string(policies["isGlobal"]) == "true"
	switch {
	case e.Action != "UPDATE" && e.Action != "INSERT", strings.HasPrefix(key, globalPrefix) && !isGlobal:
		found.ambiguous = true
	case isGlobal:
		found.global = policies
	default:
		found.local = policies
	}
	return nil
}

func (s *scannedPolicies) parse(text json.RawMessage) (policies policy.StoredPolicies, err error) {
	policies, isKnown := s.parsed[string(text)]
	if isKnown || text == nil {
		return policies, nil
	}
	if s.parsed == nil {
		s.parsed = map[string]policy.StoredPolicies{}
	}
	if err = json.Unmarshal(text, &policies); err == nil {
		s.parsed[string(text)] = policies
	}
	return policies, err
}
