package policy

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/manifest"
)

type bookieAffinityWire struct {
	Primary   string `json:"bookkeeperAffinityGroupPrimary"`
	Secondary string `json:"bookkeeperAffinityGroupSecondary,omitempty"`
}

var bookieAffinity = sameFields[manifest.BookieAffinityGroup](typedForm[bookieAffinityWire]{
	unit: "group names",
	samples: Samples{
		Set:     "{bookkeeperAffinityGroupPrimary: fast, bookkeeperAffinityGroupSecondary: spare}",
		Changed: "{bookkeeperAffinityGroupPrimary: fast}",
	},
	normalize: nilIfZero[bookieAffinityWire],
	show: func(w bookieAffinityWire) string {
		if w.Secondary == "" {
			return w.Primary
		}
		return w.Primary + ", then " + w.Secondary
	},
}, nil, "bookkeeperAffinityGroupPrimary")

// readBookieAffinity treats a 404 as unset. The broker answers 404 until the namespace has local policies.
func readBookieAffinity(ctx context.Context, t Target, p *Policy) (json.RawMessage, error) {
	raw, err := p.readEndpoint(ctx, t)
	if adminapi.IsAbsent(err) {
		return nil, nil
	}
	return raw, err
}

// antiAffinity is read and written as bare text. The broker stores the request body as it is, so JSON's quotes would name another group.
var antiAffinity = nonEmptyText("group name", "spread", "apart").form()

// readText reads an endpoint that answers with bare text.
func readText(ctx context.Context, t Target, p *Policy) (json.RawMessage, error) {
	text, err := p.readEndpoint(ctx, t)
	if strings.HasPrefix(strings.TrimSpace(string(text)), "<") {
		return nil, adminapi.ErrBadReply
	}
	return encode(string(text)), err
}

// setText writes a string without JSON's quotes.
func setText(ctx context.Context, t Target, p *Policy, _ string, value resource.Value) error {
	return p.sendBody(ctx, t, *resource.Wire[string](value))
}

// pinBundles keeps an affinity write from resetting the bundle count. Up to
// 4.0, such a write creates the namespace's local policies with default bundles
// if it has none yet. Asking for any topic's bundle creates them from the real
// count, and neither creates nor loads the topic.
func pinBundles(ctx context.Context, t Target) error {
	err := send(ctx, t, adminapi.Request{Method: http.MethodGet, Path: "/lookup/v2/topic/persistent/" + t.ID.Name + "/pulsync/bundle"})
	if err != nil {
		return fmt.Errorf("not written, because it could reset the bundle count: %w", err)
	}
	return nil
}
