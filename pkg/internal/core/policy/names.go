package policy

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
)

const (
	persistent    = "persistent://"
	nonPersistent = "non-persistent://"

	adminV2 = "/admin/v2/"

	maxNameLength = 1024
	plainRemedy   = "use only letters, digits and _ - = : ."
)

// ChangeEvents is the topic of each namespace in which the broker keeps its topics' policies.
const ChangeEvents = "__change_events"

var plainName = regexp.MustCompile(`^[-=:.\w]+$`)

// isPlain is the broker's rule for tenants, namespaces and clusters.
func isPlain(name string) bool {
	return plainName.MatchString(name) && strings.Trim(name, ".") != "" && len(name) <= maxNameLength
}

// IsNamespaceName reports whether name has the form tenant/namespace.
func IsNamespaceName(name string) bool {
	tenant, namespace, _ := strings.Cut(name, "/")
	return isPlain(tenant) && isPlain(namespace)
}

func isPartition(name string) bool {
	_, digits := resource.CutPartition(name)
	return digits != ""
}

// isSystemTopic reports whether the broker keeps the topic for itself.
func isSystemTopic(name string) bool {
	local, _ := resource.CutPartition(name[strings.LastIndex(name, "/")+1:])
	return local == ChangeEvents || strings.HasPrefix(local, "__transaction_") || strings.HasSuffix(local, "__transaction_pending_ack")
}

// plainField reads a field that holds a tenant's or a cluster's name. It gives "" after an error.
func plainField(in *Input, field string) string {
	name := or(get[string](in, field), "")
	if !isPlain(name) {
		in.fail(field, fmt.Sprintf("%q is not a valid name", name), plainRemedy)
		return ""
	}
	return name
}

// namespaceField reads a field that holds tenant/namespace. It gives "" after an error.
func namespaceField(in *Input, field string) string {
	name := or(get[string](in, field), "")
	if !IsNamespaceName(name) {
		in.fail(field, fmt.Sprintf("%q is not a namespace name", name), "write tenant/namespace, and "+plainRemedy)
		return ""
	}
	return name
}

// topicName checks a topic's name and returns it in full. It gives "" after an error.
func topicName(in *Input, field, name, defaultScheme string) string {
	full := name
	if !strings.Contains(name, "://") {
		full = defaultScheme + name
	}
	id := resource.ID{Kind: resource.Topic, Name: full}
	local, hasLocal := strings.CutPrefix(id.Path(), id.Namespace()+"/")
	switch {
	case !strings.HasPrefix(full, persistent) && !strings.HasPrefix(full, nonPersistent), !IsNamespaceName(id.Namespace()), !hasLocal, local == "":
		in.fail(field, fmt.Sprintf("%q is not a topic name", name), "write persistent://tenant/namespace/topic, or tenant/namespace/topic")
	case !isFreeName(local) || strings.Contains(local, "/"):
		in.fail(field, fmt.Sprintf("%q cannot be a topic's own name", local), "remove slashes, control characters and spaces around it")
	case isPartition(local):
		in.fail(field, fmt.Sprintf("%q is one partition", local), "name the partitioned topic, without -partition-N")
	case isSystemTopic(full):
		in.fail(field, fmt.Sprintf("%q belongs to the broker", local), "choose another name")
	default:
		return full
	}
	return ""
}

// isFreeName is the rule for names that the broker barely restricts: topics, subscriptions, roles and keys.
func isFreeName(name string) bool {
	return strings.Trim(name, ".") != "" && name == strings.TrimSpace(name) && len(name) <= maxNameLength &&
		!strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsGraphic(r) })
}

// one is the identity of a manifest that declares one resource, or none if its name was refused.
func one(kind resource.Kind, name string) []resource.ID {
	if name == "" {
		return nil
	}
	return []resource.ID{{Kind: kind, Name: name}}
}

// topicRoute is the part of a topic's paths that names it: persistent/tenant/namespace/topic.
func topicRoute(name string) string {
	scheme, path, _ := strings.Cut(name, "://")
	cut := strings.LastIndex(path, "/") + 1
	return scheme + "/" + path[:cut] + adminapi.Escape(path[cut:])
}

func topicPath(id resource.ID) string { return adminV2 + topicRoute(id.Name) }

func namespacePath(id resource.ID) string { return adminV2 + "namespaces/" + id.Namespace() }
