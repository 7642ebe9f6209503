package adminapi

import (
	"context"
	"fmt"
	"net/http"
	"slices"
)

// VersionRequest asks for the broker's version, which needs no privilege.
var VersionRequest = Request{Method: http.MethodGet, Path: "/admin/v2/brokers/version"}

// IsOldBroker reports whether the broker is older than 4.0.7, the first version that is known to lack the quirks of 3.0.
func IsOldBroker(ctx context.Context, client Client) (bool, error) {
	text, err := client.Do(ctx, VersionRequest)
	if err != nil {
		return false, err
	}
	var major, minor, patch int
	if _, err := fmt.Sscanf(string(text), "%d.%d.%d", &major, &minor, &patch); err != nil {
		return false, fmt.Errorf("GET %s: %w", VersionRequest.Path, ErrBadReply)
	}
	return slices.Compare([]int{major, minor, patch}, []int{4, 0, 7}) < 0, nil
}
