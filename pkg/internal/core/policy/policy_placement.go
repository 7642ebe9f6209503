package policy

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"reflect"
	"strconv"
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
	return p.sendBody(ctx, t, "", *resource.Wire[string](value))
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

type persistenceWire struct {
	Ensemble       int32   `json:"bookkeeperEnsemble"`
	WriteQuorum    int32   `json:"bookkeeperWriteQuorum"`
	AckQuorum      int32   `json:"bookkeeperAckQuorum"`
	MarkDeleteRate float64 `json:"managedLedgerMaxMarkDeleteRate"`
	StorageClass   string  `json:"managedLedgerStorageClassName,omitempty"`
}

var persistence = typedForm[persistenceWire]{
	unit: "bookie counts",
	samples: Samples{
		Set:     "{bookkeeperEnsemble: 1, bookkeeperWriteQuorum: 1, bookkeeperAckQuorum: 1}",
		Changed: `{bookkeeperEnsemble: 1, bookkeeperWriteQuorum: 1, bookkeeperAckQuorum: 1, managedLedgerMaxMarkDeleteRate: "1.5"}`,
	},
	parts:   sameNames[manifest.PersistencePolicies](),
	declare: converted(declarePersistence),
	export: func(spec reflect.Value, field string, w persistenceWire) {
		put(spec, field, manifest.PersistencePolicies{
			BookkeeperEnsemble: &w.Ensemble, BookkeeperWriteQuorum: &w.WriteQuorum, BookkeeperAckQuorum: &w.AckQuorum,
			ManagedLedgerMaxMarkDeleteRate: nilIfEqual(strconv.FormatFloat(w.MarkDeleteRate, 'f', -1, 64), "0"),
			ManagedLedgerStorageClassName:  nilIfZero(w.StorageClass),
		})
	},
	show: func(w persistenceWire) string {
		text := fmt.Sprintf("ensemble %d, write %d, ack %d", w.Ensemble, w.WriteQuorum, w.AckQuorum)
		if w.MarkDeleteRate != 0 {
			text += fmt.Sprintf(", %g mark-deletes per 1s", w.MarkDeleteRate)
		}
		if w.StorageClass != "" {
			text += ", class " + w.StorageClass
		}
		return text
	},
}.form()

func declarePersistence(in *Input, field string, p manifest.PersistencePolicies) *persistenceWire {
	required := func(name string, count *int32) int32 {
		if count == nil {
			in.fail(field+"."+name, "is required, because the broker takes the ensemble and both quorums together", "add it, with 1 or more")
		}
		return valueOr(count, 0)
	}
	w := persistenceWire{
		Ensemble:     required("bookkeeperEnsemble", p.BookkeeperEnsemble),
		WriteQuorum:  required("bookkeeperWriteQuorum", p.BookkeeperWriteQuorum),
		AckQuorum:    required("bookkeeperAckQuorum", p.BookkeeperAckQuorum),
		StorageClass: valueOr(p.ManagedLedgerStorageClassName, ""),
	}
	text := cmp.Or(valueOr(p.ManagedLedgerMaxMarkDeleteRate, ""), "0")
	rate, err := strconv.ParseFloat(text, 64)
	const order = "keep ensemble ≥ write quorum ≥ ack quorum"
	switch {
	case err != nil || rate < 0 || math.IsNaN(rate) || math.IsInf(rate, 0):
		in.fail(field+".managedLedgerMaxMarkDeleteRate", fmt.Sprintf("%q is not a rate", text), `write a decimal such as "1.5", or "0" for no limit`)
	case min(w.Ensemble, w.WriteQuorum, w.AckQuorum) == 0:
	case w.WriteQuorum > w.Ensemble:
		in.fail(field+".bookkeeperWriteQuorum", fmt.Sprintf("%d is above bookkeeperEnsemble (%d)", w.WriteQuorum, w.Ensemble), order)
	case w.AckQuorum > w.WriteQuorum:
		in.fail(field+".bookkeeperAckQuorum", fmt.Sprintf("%d is above bookkeeperWriteQuorum (%d)", w.AckQuorum, w.WriteQuorum), order)
	default:
		w.MarkDeleteRate = rate
		return &w
	}
	return nil
}
