package policy

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/pulsync/pulsync/pkg/internal/api"
	"github.com/pulsync/pulsync/pkg/internal/resource"
	"github.com/pulsync/pulsync/pkg/manifest"
)

const partitionsName = "partitions"

var topicKind = &Kind{
	Name: resource.Topic, Manifest: "PulsarTopic", Spec: reflect.TypeFor[manifest.TopicSpec](),
	HoldsData: true,
	identify:  identifyTopic,
	path:      topicPath,
	exists: func(ctx context.Context, t Target) (bool, error) {
		_, err := PartitionCount(ctx, t)
		return api.Present(err)
	},
	create:   createTopic,
	check:    checkQuotas,
	Policies: topicPolicies(),
}

func identifyTopic(in *Input) []resource.ID {
	scheme := persistent
	if !or(get[bool](in, "persistent"), true) {
		scheme = nonPersistent
	}
	name := topicName(in, "name", or(get[string](in, "name"), ""), scheme)
	if name != "" && get[bool](in, "persistent") != nil && !strings.HasPrefix(name, scheme) {
		in.frown("persistent", "contradicts the name's prefix, which decides", "remove it")
	}
	if strings.Contains(name, "-partition-") && or(get[int32](in, partitionsName), 0) > 0 {
		in.fail("name", "a partitioned topic's name cannot contain -partition-", "choose another name")
	}
	if strings.HasPrefix(name, nonPersistent) && len(or(get[map[string]string](in, propertiesName), nil)) > 0 {
		in.fail(propertiesName, "a non-persistent topic cannot hold properties", "remove them")
	}
	return one(resource.Topic, name)
}

// PartitionCount reads a topic's partition metadata: 0 for a plain topic, a 404 for a missing one.
func PartitionCount(ctx context.Context, t Target) (int32, error) {
	metadata, err := api.Get[struct {
		Partitions *int32 `json:"partitions"`
	}](ctx, t.Client, topicPath(t.ID)+"/partitions", nil)
	if err == nil && metadata.Partitions == nil {
		err = api.ErrBadReply
	}
	return or(metadata.Partitions, 0), err
}

// IsPartitioned reports whether a topic's values give it partitions.
func IsPartitioned(values resource.Values) bool {
	return or(resource.Wire[int32](values[partitionsName]), 0) > 0
}

// createTopic sends the properties along, because some count only at creation, such as a shadow topic's source.
func createTopic(ctx context.Context, t Target, values resource.Values) ([]resource.Key, error) {
	carried, properties := []resource.Key{partitionsName}, record{}
	for key, value := range values {
		if key.Policy() == propertiesName && value.IsSet() {
			carried = append(carried, key)
			properties.put(value, key.Item())
		}
	}
	request := api.Request{Method: http.MethodPut, Path: topicPath(t.ID)}
	body := resource.Value{}
	if len(properties) > 0 {
		body = resource.ValueOf(properties)
	}
	if IsPartitioned(values) {
		request.Path += "/partitions"
		if body.IsSet() {
			request.ContentType = "application/vnd.partitioned-topic-metadata+json"
			body = resource.ValueOf(record{partitionsName: []byte(values[partitionsName].JSON), propertiesName: []byte(body.JSON)})
		} else {
			body = values[partitionsName]
		}
	}
	request.Body = []byte(body.JSON)
	return carried, send(ctx, t, request)
}

func readPartitions(ctx context.Context, t Target, _ *Policy) (json.RawMessage, error) {
	partitions, err := PartitionCount(ctx, t)
	return json.RawMessage(strconv.Itoa(int(partitions))), err
}

func onlyGrow(live, declared resource.Value) error {
	has, wants := or(resource.Wire[int32](live), 0), or(resource.Wire[int32](declared), 0)
	switch {
	case has == 0:
		return errors.New("spec.partitions: the topic exists without partitions, and Pulsar cannot convert it; remove the line, or use a new name")
	case wants == 0:
		return fmt.Errorf("spec.partitions: the topic is partitioned, and Pulsar cannot convert it; write %d, or use a new name", has)
	case wants < has:
		return fmt.Errorf("spec.partitions: the topic has %d partitions, and they can only grow; write %[1]d or more", has)
	}
	return nil
}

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

// readRecent reads an endpoint that older brokers lack. That is no fault in a
// look at every policy, as long as nobody declares or claims this one.
func readRecent(ctx context.Context, t Target, p *Policy) (json.RawMessage, error) {
	raw, err := p.readEndpoint(ctx, t)
	if api.HasStatus(err, http.StatusNotFound) && !api.IsAbsent(err) && len(t.keysOf(p)) == 0 {
		return nil, nil
	}
	return raw, err
}

// keysOf lists a policy's keys that are declared or recorded.
func (t Target) keysOf(p *Policy) []resource.Key {
	keys := slices.Clone(t.Recorded)
	if t.Declared != nil {
		keys = slices.AppendSeq(keys, maps.Keys(t.Declared.Values))
	}
	return slices.DeleteFunc(keys, func(key resource.Key) bool { return key.Policy() != p.Name })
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
