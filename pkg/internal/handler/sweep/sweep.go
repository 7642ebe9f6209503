// Package sweep is the function that a timer calls. It asks for a drift check of every source.
package sweep

import (
	"context"
	"errors"
	"fmt"

	"github.com/pulsync/pulsync/pkg/internal/trigger"
)

// Build makes the function. It only queues a hint for each source, so one slow source delays no other.
func Build(env trigger.FunctionEnv) (trigger.Function, error) {
	if len(env.Config.Triggered()) == 0 {
		return trigger.Function{}, errors.New("no source is configured; set PULSYNC_GIT_URL, or name a file of sources in PULSYNC_CONFIG")
	}
	return trigger.Function{Tick: func(ctx context.Context) error {
		var errs []error
		for _, source := range env.Config.Triggered() {
			if err := env.Queue.Send(ctx, trigger.Hint{Source: source.Name, Trigger: trigger.Sweep}); err != nil {
				errs = append(errs, fmt.Errorf("source %s: %w", source.Name, err))
			}
		}
		return errors.Join(errs...)
	}}, nil
}
