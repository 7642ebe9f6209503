package policy

import (
	"github.com/pulsync/pulsync/pkg/internal/base/units"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
)

// SystemTopics returns the IDs of pulsync's own two topics.
func SystemTopics(systemNamespace string) (ledger, outcomes resource.ID) {
	prefix := persistent + systemNamespace + "/"
	return resource.ID{Kind: resource.Topic, Name: prefix + "ledger"}, resource.ID{Kind: resource.Topic, Name: prefix + "outcomes"}
}

// LedgerProtection returns the policies that keep the ledger's messages for ever, whatever the cluster's defaults are.
func LedgerProtection() resource.Values {
	return protection(retentionWire{units.Unlimited, units.Unlimited}, quotaWire{units.Unlimited, units.Unlimited, "producer_exception"}, 64<<10)
}

// OutcomesProtection returns the policies that keep 30 days or 1 GiB of outcomes,
// and that drop a subscriber's backlog before it can block an apply.
func OutcomesProtection() resource.Values {
	return protection(retentionWire{Minutes: 30 * 24 * 60, MiB: 1024}, quotaWire{512 * units.MiB, 29 * 24 * 3600, evictionAction}, 0)
}

func protection(retained retentionWire, backlog quotaWire, compactionThreshold int64) resource.Values {
	return resource.Values{
		retentionName:         resource.ValueOf(retained),
		sizeQuotaName:         resource.ValueOf(quotaWire{backlog.Bytes, units.Unlimited, backlog.Action}),
		timeQuotaName:         resource.ValueOf(quotaWire{units.Unlimited, backlog.Seconds, backlog.Action}),
		"messageTTL":          resource.ValueOf(0),
		InactiveTopicsKey:     KeepIdle,
		"compactionThreshold": resource.ValueOf(compactionThreshold),
	}
}
