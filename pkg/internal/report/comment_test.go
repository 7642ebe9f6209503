package report

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/base/diag"
	"github.com/pulsync/pulsync/pkg/internal/core/state"
)

// prose returns the text outside the code fences, and fails the test if a fence is left open or a line is a slash command.
func prose(t *testing.T, markdown string) string {
	t.Helper()
	var outside []string
	var fence string
	for line := range strings.Lines(markdown) {
		switch line = strings.TrimSpace(line); {
		case strings.HasPrefix(line, "/"):
			t.Errorf("a line is a command: %q", line)
		case fence == "" && strings.HasPrefix(line, "```"):
			fence = strings.TrimRight(line, "diftex")
		case fence == "":
			outside = append(outside, line)
		case strings.HasPrefix(line, fence):
			fence = ""
		}
	}
	if fence != "" {
		t.Error("a fence is left open")
	}
	return strings.Join(outside, "\n")
}

func TestHostileTextStaysInItsFence(t *testing.T) {
	other := Comment{Source: "other"}.Marker()
	hostile := "EVIL\n```\n@everyone\r/merge\u2028</details>\n``````\n" + other
	r := &Report{
		Error: hostile, Warnings: []string{hostile}, Problems: diag.List{{Severity: diag.Error, Place: diag.Place{File: "/merge " + hostile}, Message: hostile}},
		Resources: []Resource{{Kind: "topic", Name: hostile, Action: state.Delete, Failure: hostile, Warnings: []string{hostile}}},
	}
	for _, limit := range []int{65536, 1500} {
		text := Comment{Source: "prod", Summary: "Plan.", Own: r, Existing: r, Resolved: r}.Markdown(limit)
		if outside := prose(t, text); strings.Contains(outside, "EVIL") || strings.Contains(outside, "@") || strings.Contains(text, other) || !strings.Contains(text, "EVIL") {
			t.Error(text)
		}
	}
}

func TestAHugePlanLosesTheLeastImportantFirst(t *testing.T) {
	own, existing := &Report{}, &Report{}
	for i := range 5000 {
		own.Resources = append(own.Resources, Resource{Kind: "topic", Name: fmt.Sprint("new-é-", i), Action: state.Create})
		existing.Resources = append(existing.Resources, Resource{Kind: "topic", Name: fmt.Sprint("old-", i), Action: state.Create})
	}
	own.Resources = append(own.Resources, Resource{Kind: "topic", Name: "doomed", Action: state.Delete})
	own.Problems.Add(diag.Error, diag.Place{File: "a.yaml", Line: 7}, strings.Repeat("é", 50_000), "")
	for _, limit := range []int{4000, 32768, 65536} {
		text := Comment{Source: "prod", Summary: "Plan.", Own: own, Existing: existing, Resolved: &Report{}}.Markdown(limit)
		if len(text) > limit || len(text) < limit-300 {
			t.Errorf("%d bytes for a limit of %d", len(text), limit)
		}
		if at := strings.Index(text, "doomed"); at < 0 || at > strings.Index(text, "new-é-0") || !strings.Contains(text, "a.yaml:7") || strings.Contains(text, "old-") {
			t.Errorf("the wrong lines were kept:\n%.600s", text)
		}
		accounted := strings.Count(text, "new-é-")
		for _, match := range regexp.MustCompile(`(\d+) lines left out`).FindAllStringSubmatch(prose(t, text), -1) {
			count, _ := strconv.Atoi(match[1])
			accounted += count
		}
		if accounted != 10_001 {
			t.Errorf("%d lines are shown or counted", accounted)
		}
	}
}
