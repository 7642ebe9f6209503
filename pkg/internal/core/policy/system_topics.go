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
	return resource.Values{
		retentionName:         resource.ValueOf(retentionWire{units.Unlimited, units.Unlimited}),
		sizeQuotaName:         resource.ValueOf(quotaWire{units.Unlimited, units.Unlimited, "producer_exception"}),
		timeQuotaName:         resource.ValueOf(quotaWire{units.Unlimited, units.Unlimited, "producer_exception"}),
		"messageTTL":          resource.ValueOf(0),
		InactiveTopicsKey:     resource.ValueOf(inactiveWire{}),
		"compactionThreshold": resource.ValueOf(64 << 10),
	}
}

// OutcomesProtection returns the policies that keep 30 days or 1 GiB of outcomes,
// and that drop a subscriber's backlog before it can block an apply.
func OutcomesProtection() resource.Values {
	return resource.Values{
		retentionName:         resource.ValueOf(retentionWire{Minutes: 30 * 24 * 60, MiB: 1024}),
		sizeQuotaName:         resource.ValueOf(quotaWire{512 * units.MiB, units.Unlimited, evict}),
		timeQuotaName:         resource.ValueOf(quotaWire{units.Unlimited, 29 * 24 * 3600, evict}),
		"messageTTL":          resource.ValueOf(0),
		InactiveTopicsKey:     resource.ValueOf(inactiveWire{}),
		"compactionThreshold": resource.ValueOf(0),
	}
}
