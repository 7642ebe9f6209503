package engine

import (
	"context"
	"strings"
	"time"

	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/core/result"
	"github.com/pulsync/pulsync/pkg/internal/pulsar/ledger"
)

// LockHolder asks the broker who produces to the ledger. It gives nil if nobody does.
func (e *Engine) LockHolder(ctx context.Context) (*result.LockHolder, error) {
	topic, _ := policy.SystemTopics(e.connection.SystemNamespace)
	stats, err := adminapi.Get[struct {
		Publishers []struct {
			Name  string `json:"producerName"`
			Since string `json:"connectedSince"`
		} `json:"publishers"`
	}](ctx, e.admin, "/admin/v2/persistent/"+topic.Path()+"/stats", nil)
	if adminapi.IsAbsent(err) {
		return nil, nil
	}
	if err != nil || len(stats.Publishers) == 0 {
		return nil, err
	}
	since, _ := time.Parse(time.RFC3339, stats.Publishers[0].Since)
	return &result.LockHolder{Name: strings.TrimPrefix(stats.Publishers[0].Name, ledger.HolderPrefix), Since: since}, nil
}
