package policy

import (
	"context"
	"strconv"

	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
)

// Settings are a broker's configuration. They include its secrets, so never print them whole.
type Settings map[string]string

// BrokerSettings reads the broker's runtime configuration, which needs a superuser.
func BrokerSettings(ctx context.Context, client adminapi.Client) (Settings, error) {
	return getValid(ctx, client, adminV2+"brokers/configuration/runtime", nil, func(s Settings) bool { return s["clusterName"] != "" })
}

// decimal reads a numeric setting. One that is not set reads as 0.
func (s Settings) decimal(name string) float64 {
	value, _ := strconv.ParseFloat(s[name], 64)
	return value
}

func (s Settings) number(name string) int64 { return int64(s.decimal(name)) }
