package policy

import (
	"context"

	"github.com/pulsync/pulsync/pkg/internal/core/resource"
)

// IsAsCreated reports whether a resource that exists has what a creation with these values would have sent along.
// If it has not, someone else created it. The values are redacted, as the ledger keeps them.
func (k *Kind) IsAsCreated(ctx context.Context, t Target, values resource.Values, live resource.Live) (bool, error) {
	switch k.Name {
	case resource.Topic:
		// A topic that declares no partitions is created without, so the count is compared even then.
		count, err := partitionCount(ctx, t)
		if err != nil || count != or(resource.Wire[int32](values[partitionsName]), 0) {
			return false, err
		}
	case resource.Namespace:
		// A namespace whose policies are refused is created without them, so only its bundles are sure to be sent.
		return k.hasBundles(ctx, t, values)
	}
	for key, value := range values {
		p, holds := k.Policy(key), live.Get(key)
		switch {
		case p == nil || p.CreateOnly || p.WriteOnly || !p.inRecord && (k.Name != resource.Topic || p.Name != propertiesName):
		case holds.Err != nil:
			return false, holds.Err
		case !p.Satisfied(k.Redact(key, value), k.Redact(key, holds)):
			return false, nil
		}
	}
	return true, nil
}

// hasBundles reports whether a namespace has the number of bundles among the values, if there is one.
func (k *Kind) hasBundles(ctx context.Context, t Target, values resource.Values) (bool, error) {
	const key = "bundles"
	if !values[key].IsSet() {
		return true, nil
	}
	raw, err := k.Policy(key).readDocument(ctx, t)
	return string(raw) == values[key].JSON, err
}
