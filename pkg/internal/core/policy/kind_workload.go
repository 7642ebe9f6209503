package policy

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"github.com/pulsync/pulsync/pkg/internal/base/diag"
	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/manifest"
)

// FixedAtCreation is the Stays of a field that only a new function, sink or source can have another value of.
const FixedAtCreation = "it is fixed at creation"

const workerAPI = "/admin/v3/"

// workloadKind describes functions, sinks or sources: one record at the functions worker, and code.
func workloadKind(name resource.Kind, manifestKind string, spec reflect.Type, policies []*Policy) *Kind {
	collection := workerAPI + string(name) + "s/"
	k := &Kind{Name: name, Manifest: manifestKind, Spec: spec, Policies: policies, hasCode: true, marker: "parallelism", check: checkWorkload}
	// A deployment holds a web thread while the worker calls its own broker. Three at once can stall a small broker's admin API for minutes.
	k.lane = func(resource.ID) string { return "functions worker" }
	k.identify = func(in *Input) []resource.ID {
		tenant, namespace, local := plainField(in, "tenant"), plainField(in, "namespace"), or(get[string](in, "name"), "")
		if !isFreeName(local) || strings.Contains(local, "/") {
			in.fail("name", fmt.Sprintf("%q cannot be a %s's name", local, name), "remove slashes, control characters and spaces around it")
			return nil
		}
		if tenant == "" || namespace == "" {
			return nil
		}
		return one(name, tenant+"/"+namespace+"/"+local)
	}
	k.name = func(spec reflect.Value, id resource.ID) {
		for field, value := range workloadName(id) {
			put(spec, field, value)
		}
	}
	k.path = func(id resource.ID) string {
		return collection + id.Namespace() + "/" + adminapi.Escape(workloadName(id)["name"])
	}
	k.list = func(ctx context.Context, client adminapi.Client, parent resource.ID) ([]resource.ID, error) {
		locals, err := listAtWorker(ctx, client, collection+parent.Name)
		return idsOf(name, parent.Name+"/", locals), err
	}
	k.create = func(ctx context.Context, t Target, values resource.Values) ([]resource.Key, error) {
		if !values[codeName].IsSet() {
			return nil, fmt.Errorf("it does not exist, and cannot be created without code; add spec.%s with a url or a path", k.Policy(codeName).Fields()[0])
		}
		return slices.Collect(maps.Keys(values)), k.deploy(ctx, t, http.MethodPost, values, nil)
	}
	k.update = func(ctx context.Context, t Target, values resource.Values) error {
		live, err := k.record(ctx, t)
		if err != nil {
			return err
		}
		return k.deploy(ctx, t, http.MethodPut, values, live)
	}
	k.blockers = k.workloadUse
	return k
}

// workloadName gives the three fields that name a workload, in a manifest and at the worker alike.
func workloadName(id resource.ID) map[string]string {
	tenant, rest, _ := strings.Cut(id.Name, "/")
	namespace, local, _ := strings.Cut(rest, "/")
	return map[string]string{"tenant": tenant, "namespace": namespace, "name": local}
}

// switchedOff is how a broker says that it has no functions worker, or no packages.
const switchedOff = "is not enabled"

func isSwitchedOff(err error) bool { return err != nil && strings.Contains(err.Error(), switchedOff) }

// listAtWorker reads a list of names. A broker with the service switched off has none.
func listAtWorker(ctx context.Context, client adminapi.Client, path string) ([]string, error) {
	body, err := client.Do(ctx, adminapi.Request{Method: http.MethodGet, Path: path, Final: []string{switchedOff}})
	var found []string
	switch {
	case isSwitchedOff(err):
		return nil, nil
	case err != nil:
		return nil, err
	case json.Unmarshal(body, &found) != nil || found == nil:
		return nil, fmt.Errorf("GET %s: %w", path, adminapi.ErrBadReply)
	}
	slices.Sort(found)
	return found, nil
}

// workerField is a field of a workload's record.
func workerField(name string, form Form) *Policy {
	return &Policy{Name: name, Form: form, document: []string{name}, inRecord: true}
}

func instanceLimit(name string, form Form) *Policy {
	return &Policy{Name: "resources." + name, Form: form, scope: "resources", field: name, document: []string{"resources", name}, inRecord: true}
}

// defaulting gives the worker's default, which its record may leave out.
func (p *Policy) defaulting(value string) *Policy {
	p.Reset = value
	p.read = func(ctx context.Context, t Target, p *Policy) (json.RawMessage, error) {
		raw, err := p.readDocument(ctx, t)
		if err == nil && isEmpty(raw) {
			raw = json.RawMessage(value)
		}
		return raw, err
	}
	return p
}

// lasting marks a field that can change, but for which the worker takes empty to mean "as it is".
func (p *Policy) lasting() *Policy {
	p.NotRemovableReason, p.Optional = "an update cannot clear it", true
	return p
}

// needed marks a field that the workload cannot do without, so that omitting it only ends its management.
func (p *Policy) needed() *Policy {
	p.Optional = false
	return p
}

func (p *Policy) fixed() *Policy {
	p.NotRemovableReason, p.Optional = FixedAtCreation, true
	p.allow = func(_, _ resource.Value) error { return needsReplacement("spec." + p.Name) }
	return p
}

// atCreation marks a field that only a creation takes. Standard is the worker's default, if it has one.
func (p *Policy) atCreation(standard string) *Policy {
	p.CreateOnly, p.Reset = true, standard
	return p
}

func (p *Policy) lostByUpdate() *Policy {
	p.LostByUpdate = true
	return p
}

func needsReplacement(what string) error {
	return fmt.Errorf("%s cannot be updated, so this needs replacement; undo the edit, or use a new name, which deletes the old one once it has no backlog", what)
}

// checkWorkload finds the pairs of fields that the worker refuses.
func checkWorkload(id resource.ID, values resource.Values) []Conflict {
	var conflicts []Conflict
	exclude := func(key resource.Key, value string, other resource.Key, otherValue string) {
		holds := func(key resource.Key, value string) bool {
			return values[key].IsSet() && (value == "" || strings.Trim(values[key].JSON, `"`) == value)
		}
		if holds(key, value) && holds(other, otherValue) {
			conflicts = append(conflicts, Conflict{
				Severity: diag.Error, Keys: []resource.Key{key, other}, Field: string(key),
				Message: strings.TrimSpace(fmt.Sprintf("%s cannot go with %s %s", values[key].JSON, other, otherValue)), Remedy: "remove one of them",
			})
		}
	}
	const guarantees = "processingGuarantees"
	exclude("retainKeyOrdering", "true", "retainOrdering", "true")
	exclude("retainKeyOrdering", "true", guarantees, "EFFECTIVELY_ONCE")
	exclude("autoAck", "false", guarantees, "ATMOST_ONCE")
	exclude("autoAck", "true", "windowConfig", "")
	exclude("serdeClassName", "", "schemaType", "")
	exclude("outputSerdeClassName", "", "outputSchemaType", "")
	if id.Kind == resource.Function {
		exclude("timeoutMs", "", guarantees, "ATMOST_ONCE")
		exclude("timeoutMs", "", guarantees, "EFFECTIVELY_ONCE")
		exclude("timeoutMs", "", guarantees, "MANUAL")
	}
	return conflicts
}

// WorkloadTopics lists every topic, pattern and package that a function, sink or source reads or writes, in full form and sorted.
// A pattern's tenant and namespace are literal.
func WorkloadTopics(d *resource.Declared) []string {
	if !d.ID.Kind.IsWorkload() {
		return nil
	}
	var all []string
	for name := range or(resource.Wire[inputSet](d.Values[inputsName]), nil) {
		all = append(all, resource.FullTopic(name))
	}
	for _, key := range []resource.Key{"output", "topicName", "logTopic", "deadLetterTopic"} {
		if name := resource.Wire[string](d.Values[key]); name != nil {
			all = append(all, *name)
		}
	}
	if window := resource.Wire[manifest.WindowConfig](d.Values["windowConfig"]); window != nil && window.LateDataTopic != "" {
		all = append(all, window.LateDataTopic)
	}
	for _, key := range []resource.Key{codeName, transformName} {
		if code := resource.Wire[codeWire](d.Values[key]); code != nil && isPackageURL(code.URL) {
			all = append(all, code.URL)
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}
