package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/core/state"
)

// implied is a value that pulsync sets on a topic although no manifest declares it, because leaving the policy unset would surprise the author.
// There are two: a topic must not be deleted for being idle, and a flag that cannot be unset must follow the namespace.
type implied struct {
	topic  *Resource
	key    resource.Key
	live   resource.Value
	want   resource.Value
	reason string
	// warning is given instead of the write, on a topic that this source neither owns nor changes.
	warning string
}

// impliedValues finds the implied values of the declared topics.
func (x examiner) impliedValues() []implied {
	var topics []*Resource
	for _, r := range x.Resources {
		if policy.IsPersistentTopic(r.ID) && r.Declared != nil && r.Failure == nil && !r.MetadataOnly {
			topics = append(topics, r)
		}
	}
	values := x.preventIdleDeletion(topics)
	for _, r := range topics {
		values = append(values, x.inheritedFlags(r)...)
	}
	return values
}

// Affected lists the declared topics that were skipped as unchanged, although the draft changes what
// their implied values depend on: the broker's default, a policy of their namespace, or a subscription that kept them from being idle.
func (d *Draft) Affected() map[resource.ID]bool {
	changed := map[resource.ID]bool{}
	for _, r := range d.Resources {
		implies := func(c *Change) bool {
			p := policy.KindOf(resource.Topic).Policy(c.Key)
			return c.Key == policy.InactiveTopicsKey || p != nil && p.Reset != ""
		}
		if r.ID.Kind == resource.Subscription && r.Action == state.Delete {
			changed[resource.ID{Kind: resource.Topic, Name: r.ID.Name}] = true
		} else if r.ID.Kind == resource.Namespace && slices.ContainsFunc(r.Writable(), implies) {
			changed[r.ID] = true
		}
	}
	changesDefault := len(d.idleDeletionEdits()) > 0
	if len(changed) == 0 && !changesDefault {
		return nil
	}
	affected := map[resource.ID]bool{}
	for _, declared := range d.in.Declared {
		namespace, _ := declared.ID.Parent()
		if r := d.byID[declared.ID]; (r == nil || r.MetadataOnly) && policy.IsPersistentTopic(declared.ID) && (changed[declared.ID] || changed[namespace] || changesDefault) {
			affected[declared.ID] = true
		}
	}
	return affected
}

// idleDeletionEdits lists the draft's changes to the broker's default for idle topics.
func (d *Draft) idleDeletionEdits() (edits []policy.Edit) {
	for _, r := range d.Resources {
		for _, change := range r.Writable() {
			if policy.ChangesIdleDeletion(change.Key) {
				edits = append(edits, change.Edit)
			}
		}
	}
	return edits
}

// omits reports whether a topic's manifests say nothing of a policy, in either scope.
func omits(r *Resource, key resource.Key) bool {
	return !slices.ContainsFunc([]resource.Key{key, policy.GlobalKey(key)}, func(key resource.Key) bool {
		_, excluded := r.Declared.Excluded[key]
		return excluded || r.Declared.Values[key].IsSet() || r.Declared.Invalid[key] != ""
	})
}

// preventIdleDeletion switches the deletion of idle topics off for each topic that the broker's default would delete with its policies and grants.
func (x examiner) preventIdleDeletion(topics []*Resource) []implied {
	const key = policy.InactiveTopicsKey
	topics = slices.DeleteFunc(slices.Clone(topics), func(r *Resource) bool { return !omits(r, key) })
	wasImplied := func(r *Resource) bool {
		return x.in.Ledger.RecordOrEmpty(x.in.Source, r.ID).Claims[key] == state.ImpliedClaim
	}
	var probe resource.ID
	if i := slices.IndexFunc(topics, func(r *Resource) bool { return r.Live.Exists && !wasImplied(r) }); i >= 0 {
		probe = topics[i].ID
	}
	subscribed, granted := map[string]bool{}, map[string]bool{}
	for _, d := range x.in.Declared {
		if d.ID.Kind == resource.Subscription {
			subscribed[d.ID.Name] = true
		}
	}
	for _, r := range x.Resources {
		if r.ID.Kind.IsAttached() && r.Writes() {
			granted[r.ID.Name] = true
		}
	}
	var values []implied
	planned := x.idleDeletionEdits()
	for _, r := range topics {
		value := implied{topic: r, key: key, want: policy.KeepIdle, reason: "the broker would delete this topic, with its policies and grants, once it is idle"}
		if !wasImplied(r) {
			deletion, known := x.facts.IdleDeletion.get(probe)
			for _, edit := range planned {
				deletion = deletion.Widened(edit)
			}
			// A topic whose partitions are repaired must be kept too, or the broker and the sweeps would undo each other for ever.
			partitioned := (policy.IsPartitioned(r.Declared.Values) || policy.IsPartitioned(r.Live.Values)) && partitionRepair(r) == nil
			if deletion.Err != nil {
				// If the setting cannot be read, fail only the topics that Pulsar's stock default would delete.
				deletion.Plain, value.live.Err = true, fmt.Errorf("the broker's default: %w", deletion.Err)
			}
			if !known || !deletion.Deletes(partitioned, subscribed[r.ID.Name]) {
				continue
			}
			if deletion.Assumed {
				value.reason = "Pulsar by default deletes an idle topic with its policies and grants, and this role may not read the broker's setting"
			}
		}
		all := Levels(r.ID, key)
		namespace := x.value(all[namespaceLevel], true)
		if namespace.IsSet() || errors.Is(namespace.Err, errUnread) {
			continue
		}
		own, after := x.value(all[localLevel], false), x.value(all[localLevel], true)
		if wasImplied(r) && own.IsSet() && own.JSON != value.want.JSON && r.Declared.Mode != resource.Authoritative {
			// Someone has since given the topic a policy of its own, so the implied claim is dropped.
			values = append(values, implied{topic: r, key: key})
			continue
		}
		if after.IsSet() && !wasImplied(r) || errors.Is(own.Err, errUnread) {
			continue
		}
		var global resource.Value
		if own.JSON != value.want.JSON {
			if global = x.value(all[globalLevel], true); global.IsSet() {
				continue
			}
		}
		value.live = resource.Value{JSON: own.JSON, Err: cmp.Or(value.live.Err, own.Err, namespace.Err, global.Err)}
		if !wasImplied(r) && !r.Next.Owns && !r.Writes() && !granted[r.ID.Name] {
			value.warning = value.reason + "; adopt it, or declare inactiveTopicPolicies"
		}
		values = append(values, value)
	}
	return values
}

// partitionRepair returns the change that creates a topic's missing partitions again, or nil.
func partitionRepair(r *Resource) *Change {
	if change := r.Change(policy.PartitionsKey); change != nil && r.Live.LacksPartitions && change.Before.IsUnset() {
		return change
	}
	return nil
}

// skipIdlePartitions drops the repair of partitions where a policy asks the broker to delete idle ones.
func (x examiner) skipIdlePartitions() {
	for _, r := range x.Resources {
		if repair := partitionRepair(r); repair != nil {
			if policy.DeletesIdle(x.effectiveAfterPlan(r.ID, policy.InactiveTopicsKey).Value) {
				r.Changes = slices.DeleteFunc(r.Changes, func(c *Change) bool { return c == repair })
				r.setClaim(repair.Key, repair.Claim)
			}
		}
	}
}

// inheritedFlags copies the namespace's value to a flag that a topic no longer declares. The
// broker cannot unset such a flag, and the value that stands for unset would override the namespace.
func (x examiner) inheritedFlags(r *Resource) []implied {
	var values []implied
	claims := x.in.Ledger.RecordOrEmpty(x.in.Source, r.ID).Claims
	for _, p := range r.Kind().Policies {
		key := resource.Key(p.Name)
		if p.Reset == "" || key != policy.LocalKey(key) || !omits(r, key) || claims[key] == "" && r.Change(key) == nil {
			continue
		}
		namespace := Levels(r.ID, key)[namespaceLevel]
		if want := x.value(namespace, true); want.Err != nil || want.IsSet() && want.JSON != p.Reset {
			live := r.Live.Get(key)
			live.Err = cmp.Or(live.Err, want.Err)
			values = append(values, implied{topic: r, key: key, live: live, want: want, reason: "the broker cannot unset it on a topic, so it follows " + namespace.ID.Name})
		}
	}
	return values
}

// applyImplied replaces the diff's change of the omitted policy with the implied value. An unset one only drops the claim.
func (x examiner) applyImplied(v implied) {
	r := v.topic
	if v.warning != "" {
		if v.live.Err == nil {
			r.Warn(v.warning)
		}
		return
	}
	isDrift := x.in.Ledger.RecordOrEmpty(x.in.Source, r.ID).Claims[v.key] == state.ImpliedClaim && x.in.Unchanged(r.Declared)
	r.Changes = slices.DeleteFunc(r.Changes, func(c *Change) bool { return c.Key == v.key })
	change := &Change{Edit: policy.Edit{Key: v.key, Before: v.live, After: v.want}, Claim: state.ImpliedClaim, Reason: v.reason, Drift: isDrift && r.Action != state.Create}
	switch {
	case v.live.Err != nil:
		change.Failure = UnreadFailure(v.live.Err)
		r.Changes = append(r.Changes, change)
	case v.want.IsUnset():
		r.setClaim(v.key, "")
	case v.live.JSON == v.want.JSON:
		r.setClaim(v.key, state.ImpliedClaim)
	default:
		r.Changes = append(r.Changes, change)
	}
}
