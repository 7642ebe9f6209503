package policy

import (
	"cmp"
	"fmt"
	"math"
	"reflect"
	"strconv"

	"github.com/pulsync/pulsync/pkg/manifest"
)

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
		return or(count, 0)
	}
	w := persistenceWire{
		Ensemble:     required("bookkeeperEnsemble", p.BookkeeperEnsemble),
		WriteQuorum:  required("bookkeeperWriteQuorum", p.BookkeeperWriteQuorum),
		AckQuorum:    required("bookkeeperAckQuorum", p.BookkeeperAckQuorum),
		StorageClass: or(p.ManagedLedgerStorageClassName, ""),
	}
	text := cmp.Or(or(p.ManagedLedgerMaxMarkDeleteRate, ""), "0")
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
