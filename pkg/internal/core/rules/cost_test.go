package rules

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/base/diag"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/allocation"
)

// largeResource returns a large resource that is still under a megabyte.
func largeResource() *resource.Declared {
	spec := resource.ValueOf(map[string]any{
		"text": strings.Repeat("x", 100_000), "near": strings.Repeat("x", 50_000) + "y", "items": strings.Split(strings.Repeat("a", 3000), ""),
	})
	return &resource.Declared{
		ID:   resource.ID{Kind: resource.Topic, Name: "persistent://a/b/c"},
		Spec: func() json.RawMessage { return []byte(spec.JSON) },
	}
}

var inSpec = strings.NewReplacer("TEXT", "resource.spec.text", "NEAR", "resource.spec.near", "ITEMS", "resource.spec.items")

func TestACostlyRuleIsStoppedInLittleMemory(t *testing.T) {
	d := largeResource()
	for name, expression := range map[string]string{
		"nested loops":       "ITEMS.all(a, ITEMS.all(b, a == b))",
		"a list of lists":    "ITEMS.map(a, ITEMS.map(b, b)).size() > 0",
		"doubling":           "[TEXT]" + strings.Repeat(".map(a, a + a)", 11) + ".size() > 0",
		"many sums":          "ITEMS.map(a, TEXT + a).size() > 0",
		"many conversions":   "ITEMS.map(a, bytes(TEXT)).size() > 0",
		"many formats":       "ITEMS.map(a, '%s.'.format([TEXT])).size() > 0",
		"one format":         "'%s'.format([ITEMS.map(a, {'k': TEXT})]) != ''",
		"one replacement":    "TEXT.replace('x', ITEMS.join()) != ''",
		"a long separator":   "ITEMS.join(TEXT) != ''",
		"long items to join": "ITEMS.map(a, TEXT).join() != ''",
		"a slow search":      "TEXT.indexOf(NEAR) < 0",
		"a long pattern":     "TEXT.matches(NEAR)",
		"large sets":         "sets.contains(TEXT.split('') + ['y'], NEAR.split('').map(a, 'y'))",
	} {
		t.Run(name, func(t *testing.T) {
			rules := compiled(t, inSpec.Replace(expression))
			var got diag.List
			allocation.AtMost(t, 128<<20, func() { got = rules.Check("s", d).Of(diag.Error) })
			if len(got) != 1 || !strings.Contains(got[0].Message, "it costs too much to evaluate; simplify the rule") {
				t.Errorf("got %.200q", got.Strings())
			}
		})
	}
}

func TestTheSameCallsWorkWithinTheLimit(t *testing.T) {
	for _, expression := range []string{
		"TEXT.replace('x', 'ab').size() == 200000",
		"TEXT.replace('x', NEAR, 1).size() == 150000",
		"ITEMS.join().size() == 3000 && ITEMS.join(', ').size() == 8998",
		"'%s=%d'.format([['a'], 1]) == '[a]=1'",
		"resource.name.split('/')[2] == 'a' && TEXT.split('', 2).size() == 2",
		"NEAR.indexOf('y') == 50000 && NEAR.lastIndexOf('x', 5) == 5",
		"sets.contains(ITEMS, ['a']) && sets.intersects(ITEMS, ['a']) && !sets.equivalent(ITEMS, ['b'])",
		"ITEMS.matches('a') || true",
		"(TEXT + NEAR).endsWith('y')",
		"NEAR.matches('^x+y$') && !matches(TEXT, 'y')",
	} {
		if got := compiled(t, inSpec.Replace(expression)).Check("s", largeResource()); len(got) > 0 {
			t.Errorf("%s: %q", expression, got.Strings())
		}
	}
	if got := compiled(t, inSpec.Replace("ITEMS.replace('a', 'b') == ''")).Check("s", largeResource()); len(got) != 1 || !strings.Contains(got[0].Message, "no such overload") {
		t.Errorf("a list for a text: %q", got.Strings())
	}
}
