package condition

import (
	"fmt"
	"strings"
	"testing"
)

func TestExpressions(t *testing.T) {
	language := NewLanguage(map[string][]string{"r": {"name", "metadata.labels", "spec", "gone"}}, "source")
	variables := map[string]any{"source": "shop", "r": map[string]any{
		"name": "a", "spec": Tree([]byte(`{"count": 9007199254740993, "ratio": 1.5, "huge": 1e999, "nothing": null}`)), "gone": Unknown("it is gone"),
	}}
	evaluate := func(expression string) string {
		compiled, err := language.Compile(expression)
		if err != nil {
			return "compile: " + err.Error()
		}
		holds, err := compiled.Holds(variables)
		if err != nil {
			return "evaluate: " + err.Error()
		}
		return fmt.Sprint(holds)
	}
	for expression, want := range map[string]string{
		`source == "shop" && r.name == "a"`: "true",
		`r.spec.count % 2 == 1`:             "true",
		`r.spec.ratio > 1`:                  "true",
		`r.spec.huge > 1e300`:               "true",
		`has(r.spec.nothing)`:               "false",
		`has(r.gone.field)`:                 "evaluate: it is gone",
		`r.name`:                            "evaluate: it gives string, not true or false",
		`source`:                            "compile: it gives string, not true or false",
		`has(r.namme)`:                      `compile: r has no field "namme"; did you mean "name"`,
		`r.?metadata.?lables.hasValue()`:    `compile: r.metadata has no field "lables"`,
		`true && sauce`:                     "compile: undeclared reference to 'sauce' (did you mean 'source'?), at 1:9 of the expression",
	} {
		if got := evaluate(expression); !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %q, want %q", expression, got, want)
		}
	}
}
