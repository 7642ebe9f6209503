package cli

import (
	"strings"
	"testing"
	"time"

	"github.com/pulsync/pulsync/pkg/outcome"
)

func TestSinceAfterUntilIsRefused(t *testing.T) {
	now := time.Now()
	filter := eventFilter{since: timeFlag{now}, until: timeFlag{now.Add(-time.Hour)}}
	if err := filter.check(); err == nil || !strings.Contains(err.Error(), "swap them") {
		t.Errorf("check() = %v, want advice to swap them", err)
	}
	filter.since, filter.until = filter.until, filter.since
	if err := filter.check(); err != nil {
		t.Errorf("check() = %v for times in order", err)
	}
}

func TestAPolicyIsFoundByItsNameOrItsFields(t *testing.T) {
	for _, c := range []struct {
		kind, key    string
		found, other string
	}{
		{"namespace", "retention", "retention retentionTime spec.retentionSize RETENTIONTIME", "retentionT messageTTL spec"},
		{"namespace", "backlogQuotaSize", "backlogQuotaSize backlogQuotaLimitSize", "backlogQuotaLimitTime"},
		{"namespace", "backlogQuotaTime", "backlogQuotaLimitTime", "backlogQuotaLimitSize"},
		{"namespace", "dispatchRate", "dispatchRate.ratePeriodInSecond", "subscribeRate.ratePeriodInSecond"},
		{"namespace", "properties[a.b]", "properties properties[a.b] spec.properties properties.a.b", "properties.a properties[c]"},
		{"topic", "global.retention", "global.retention global.retentionTime global", "retentionTime"},
		{"topic", "ofANewerRelease", "ofANewerRelease", "retentionTime"},
		{"newKind", "retention", "retention", "retentionTime"},
		{"topic", "", "", "retention"},
	} {
		event := outcome.Event{Change: &outcome.Change{Kind: c.kind, Policy: c.key}}
		for want, names := range map[bool]string{true: c.found, false: c.other} {
			for name := range strings.FieldsSeq(names) {
				if filter := (eventFilter{policies: []string{name}}); filter.matches(event) != want {
					t.Errorf("--policy %s on %s of a %s: want %t", name, c.key, c.kind, want)
				}
			}
		}
	}
	if filter := (eventFilter{policies: []string{"retention"}}); filter.matches(outcome.Event{Run: &outcome.Run{}}) {
		t.Error("a run's summary matches a policy")
	}
}

func TestAMistypedPolicyGetsAWarning(t *testing.T) {
	filter := eventFilter{policies: []string{"retention", "spec.retentionSize", "properties[a.b]", "global.retentionTime", "grant[x]", "retension"}}
	if warnings := filter.unknownPolicyWarnings(); len(warnings) != 1 || !strings.Contains(warnings[0], `"retension"`) || !strings.Contains(warnings[0], "retention") {
		t.Errorf("got %q, want one warning that names the nearest", warnings)
	}
}
