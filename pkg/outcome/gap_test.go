package outcome_test

import (
	"strings"
	"testing"

	"github.com/pulsync/pulsync/pkg/outcome"
)

func TestACheckpointFileThatCannotBeWrittenIsRefused(t *testing.T) {
	subscription := outcome.Subscription{Topic: "any", Name: "any", CheckpointFile: t.TempDir()}
	if err := outcome.Subscribe(t.Context(), nil, subscription, nil); err == nil || !strings.Contains(err.Error(), subscription.CheckpointFile) {
		t.Errorf("got %v, want an error that names the file", err)
	}
}
