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
)

// globalPrefix starts the key of a topic's global policies. Before Pulsar 4, both scopes shared one key.
const globalPrefix = "__G__"

// maxMessages ends the scan of a system topic that is never compacted.
const maxMessages = 200_000

// policyLog is a system topic, read to its end.
type policyLog struct {
	// fields are the policies that the latest schema knows.
	fields map[string]bool
	byKey  map[string]*scopes
}

// scopes are the last policies under one key.
type scopes struct {
	local, global policy.StoredPolicies
	// log is the partition that has the key. If two have it, their order is unknown.
	log     string
	inDoubt bool
}

func (l *policyLog) of(topic string) (fields map[string]bool, local, global policy.StoredPolicies) {
	for _, key := range []string{topic, globalPrefix + topic} {
		switch found := l.byKey[key]; {
		case found == nil:
		case found.inDoubt, found.global != nil && global != nil:
			return nil, nil, nil
		case key == topic:
			local, global = found.local, found.global
		case found.global != nil:
			global = found.global
		}
	}
	return l.fields, local, global
}

func (r *Reader) scan(ctx context.Context, namespace string, logs []string) (*policyLog, error) {
	schemas := &schemas{admin: r.admin, namespace: namespace}
	latest := sync.OnceValues(func() (*writerSchema, error) {
		if !r.isStore(ctx, namespace) {
			return nil, errors.New("the broker is not known to keep them in its system topics")
		}
		return schemas.latest(ctx)
	})
	var ahead sync.WaitGroup
	defer ahead.Wait()
	ahead.Go(func() { _, _ = latest() })

	if _, err := adminapi.Memo(r.look, "connect", func() (*bus.Bus, error) { return r.bus, r.bus.Connect(ctx, logs[0]) }); err != nil {
		return nil, err
	}
	read, seen := &policyLog{byKey: map[string]*scopes{}}, 0
	for _, log := range logs {
		err := r.bus.ReadAll(ctx, log, func(message pulsar.Message) error {
			if seen++; seen > maxMessages {
				return fmt.Errorf("%s has more than %d messages", log, maxMessages)
			}
			if _, err := latest(); err != nil {
				return err
			}
			return read.add(ctx, log, message, schemas)
		})
		if err != nil {
			return nil, err
		}
	}
	schema, err := latest()
	if err != nil {
		return nil, err
	}
	read.fields = schema.fields
	return read, nil
}

// event is the part of the broker's PulsarEvent that matters here.
type event struct {
	Type   string `json:"eventType"`
	Action string `json:"actionType"`
	Topic  struct {
		Policies policy.StoredPolicies `json:"policies"`
	} `json:"topicPoliciesEvent"`
}

func (l *policyLog) add(ctx context.Context, log string, message pulsar.Message, schemas *schemas) error {
	key := message.Key()
	found := l.byKey[key]
	if found == nil {
		found = &scopes{log: log}
		l.byKey[key] = found
	}
	found.inDoubt = found.inDoubt || found.log != log
	if len(message.Payload()) == 0 {
		found.local, found.global = nil, nil
		return nil
	}

	schema, err := schemas.of(ctx, message.SchemaVersion())
	if err != nil {
		return err
	}
	text, err := schema.toJSON(message.Payload())
	var e event
	if err != nil || json.Unmarshal(text, &e) != nil || e.Type != "TOPIC_POLICY" || key == "" {
		return fmt.Errorf("message %s of %s is not a topic's policies", message.ID(), log)
	}
	isGlobal := string(e.Topic.Policies["isGlobal"]) == "true"
	switch {
	case e.Action != "UPDATE" && e.Action != "INSERT", strings.HasPrefix(key, globalPrefix) && !isGlobal:
		found.inDoubt = true
	case isGlobal:
		found.global = e.Topic.Policies
	default:
		found.local = e.Topic.Policies
	}
	return nil
}
