package policy

import (
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
)

// namespaceGrants are all the grants in a namespace's record.
type namespaceGrants struct {
	Namespace     map[string][]string            `json:"namespace_auth"`
	Topics        map[string]map[string][]string `json:"destination_auth"`
	Subscriptions map[string]nameSet             `json:"subscription_auth_roles"`
}

// readGrants reads the grants of id's namespace. Through an adminapi.Cache, the record is decoded once for all grants.
func readGrants(ctx context.Context, client adminapi.Client, id resource.ID) (namespaceGrants, error) {
	document, err := adminapi.Get[struct {
		Grants *namespaceGrants `json:"auth_policies"`
	}](ctx, client, namespacePath(id), nil)
	if err == nil && (document.Grants == nil || document.Grants.Namespace == nil) {
		err = adminapi.ErrBadReply
	}
	return valueOr(document.Grants, namespaceGrants{}), err
}

// on returns each role's actions on a namespace or a topic.
func (g namespaceGrants) on(id resource.ID) map[string][]string {
	if isOnTopic(id) {
		return g.Topics[id.Name]
	}
	return g.Namespace
}

func listGrants(ctx context.Context, client adminapi.Client, target resource.ID) ([]resource.ID, error) {
	grants, err := readGrants(ctx, client, target)
	var ids []resource.ID
	for role := range grants.on(target) {
		ids = append(ids, grantID(target.Name, grantName, role))
	}
	if !isOnTopic(target) {
		for subscription, roles := range grants.Subscriptions {
			for role := range roles {
				ids = append(ids, grantID(target.Name, subscriptionGrantName, subscriptionRole{subscription, role}.item()))
			}
		}
	}
	return ids, err
}

func grantsPath(id resource.ID) string {
	if isOnTopic(id) {
		return topicPath(id) + "/permissions"
	}
	return namespacePath(id) + "/permissions"
}

// readGrant reads the one grant that the resource's ID names: a role's actions, or true for a role on a subscription.
func readGrant(ctx context.Context, t Target, p *Policy) (json.RawMessage, error) {
	key := resource.Key(t.ID.Part)
	if key.Policy() != p.Name {
		return nil, nil
	}
	grants, err := readGrants(ctx, t.Client, t.ID)
	switch s := parseSubscriptionRole(key.Item()); {
	case err != nil:
		return nil, err
	case p.Name == grantName:
		return json.Marshal(map[string][]string{key.Item(): grants.on(t.ID)[key.Item()]})
	case grants.Subscriptions[s.subscription][s.role]:
		return json.Marshal(map[string]bool{key.Item(): true})
	}
	return nil, nil
}

func revokeGrant(ctx context.Context, t Target, p *Policy, role string) error {
	err := send(ctx, t, p.request(http.MethodDelete, t, role))
	if isOnTopic(t.ID) && adminapi.HasStatus(err, http.StatusPreconditionFailed) {
		// Pulsar 3.0 answers 412 if the grant is already gone. That counts as success, and the read-back verifies it.
		return nil
	}
	return err
}

// subscriptionRole is one role's grant on a subscription.
type subscriptionRole struct{ subscription, role string }

var slashEscaper = strings.NewReplacer("%", "%25", "/", "%2F")

// item returns subscription/role, with any slashes in the subscription's name escaped.
func (s subscriptionRole) item() string { return slashEscaper.Replace(s.subscription) + "/" + s.role }

func parseSubscriptionRole(item string) subscriptionRole {
	escaped, role, _ := strings.Cut(item, "/")
	subscription, _ := url.PathUnescape(escaped)
	return subscriptionRole{subscription, role}
}

// setSubscriptionGrant also sends the other roles, because the request replaces the whole list.
func setSubscriptionGrant(ctx context.Context, t Target, _ *Policy, item string, _ resource.Value) error {
	grants, err := readGrants(ctx, t.Client, t.ID)
	if err != nil {
		return err
	}
	s := parseSubscriptionRole(item)
	roles := slices.AppendSeq([]string{s.role}, maps.Keys(grants.Subscriptions[s.subscription]))
	return adminapi.Send(ctx, t.Client, http.MethodPost, grantsPath(t.ID)+"/subscription/"+adminapi.Escape(s.subscription), sortedSet(roles))
}

func revokeSubscriptionGrant(ctx context.Context, t Target, p *Policy, item string) error {
	s := parseSubscriptionRole(item)
	err := send(ctx, t, adminapi.Request{Method: http.MethodDelete, Path: grantsPath(t.ID) + "/" + adminapi.Escape(s.subscription) + "/" + adminapi.Escape(s.role)})
	if adminapi.HasStatus(err, http.StatusInternalServerError) {
		// The broker answers 500 if the subscription has no grants left, as when a request is repeated after a lost reply.
		if held, readErr := readGrant(ctx, t, p); readErr == nil && held == nil {
			return nil
		}
	}
	return err
}
