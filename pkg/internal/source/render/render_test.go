package render

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"
)

func render(text string, data map[string]any) (string, *Error) {
	t, failure := Parse(text)
	if failure != nil {
		return "", failure
	}
	// Far off, so that a slow machine meets the same limit as a quick one.
	output, failure := t.renderUntil(time.Now().Add(time.Hour), data)
	if failure != nil {
		return "", failure
	}
	return string(output.Text), nil
}

func sample() map[string]any {
	return map[string]any{"V": map[string]any{"zero": int64(0), "no": false, "b": "x", "a": map[string]any{"n": int64(10737418240)}}}
}

func TestOutput(t *testing.T) {
	for text, want := range map[string]string{
		``: "",
		`{{ .V.zero }} {{ required "r" .V.no }} {{ toYaml .V.a }}`:                      "0 false \"n\": 10737418240",
		`{{ index .V "q" | default 3 }} {{ dig "a" "q" 4 .V }} {{ hasKey .V "q" }}`:     "3 4 false",
		`{{ if index .V "q" }}a{{ else if eq (index .V "q") "x" }}b{{ else }}c{{end}}`:  "c",
		`{{ keys .V }} {{ values (dict "b" 2 "a" 1 "c" 3) }}`:                           "[a b no zero] [1 2 3]",
		`{{ mulf 1024 1024 1024 }} {{ printf "%03d-%s" 7 "x" }} {{ seq 3 }}`:            "1073741824 007-x 1 2 3",
		`{{ define "t" }}{{ . }}{{ end }}{{ range 200 }}{{ template "t" "" }}{{ end }}`: "",
		`{{ (merge (dict "a" 1) (dict "b" 2)).b }}`:                                     "2",
	} {
		if got, failure := render(text, sample()); failure != nil || got != want {
			t.Errorf("%s = %q, %v; want %q", text, got, failure, want)
		}
	}
}

func TestFaultsNameTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		`{{ .V.q }}`:                             `no entry for key "q"`,
		`{{ index .V "q" }}`:                     "is missing",
		`{{ index .V "q" | quote }}`:             "given to quote is missing",
		`{{ printf "%v" (index .V "q") }}`:       "given to printf is missing",
		`{{ index .V "q" | required "give q" }}`: "give q",
		`{{ fromJson "{" }}`:                     "unexpected end",
		`{{ if }}`:                               "missing value for if",
		`{{ _probe 1 3 }}`:                       "not defined",

		`{{ range 9999999999 }}{{ end }}`:                                    "steps",
		`{{ define "a" }}{{ template "a" }}{{ end }}{{ template "a" }}`:      "deeper than",
		`{{ range 99 }}{{ repeat 1000000 "x" }}{{ end }}`:                    "output is larger",
		`{{ range 999 }}{{ $x := repeat 1000000 "x" }}{{ end }}`:             "computes more",
		`{{ $s := "x" }}{{ range 99 }}{{ $s = print $s $s }}{{ end }}`:       "larger than",
		`{{ $l := list }}{{ range 99 }}{{ $l = list $l $l }}{{ end }}`:       "larger than",
		`{{ $d := dict }}{{ set $d "d" $d }}`:                                "deeper than",
		`{{ repeat 9999999999 "x" }}`:                                        "too much",
		`{{ until 9999999999 }}`:                                             "too much",
		`{{ untilStep 9223372036854775806 9223372036854775807 5 }}`:          "too much",
		`{{ seq 9999999999 }}`:                                               "too much",
		`{{ nindent 9999999999 "x" }}`:                                       "too much",
		`{{ $s := repeat 99999 "x" }}{{ replace "x" $s $s }}`:                "too much",
		`{{ printf (repeat 9999 "%999999[1]d") 1 }}`:                         "too much",
		`{{ until 99999 | uniq }}`:                                           "too much",
		strings.Repeat("{{ if 1 }}", 300) + strings.Repeat("{{ end }}", 300): "nest deeper",
	} {
		if _, failure := render("a\n"+text, sample()); failure == nil || failure.Line != 2 || !strings.Contains(failure.Message, want) {
			t.Errorf("%.80s: got %v, want %q on line 2", text, failure, want)
		}
	}
}

func TestBuiltInFunctionsCannotOutlastTheDeadline(t *testing.T) {
	const twins = `{{ $a := print (repeat 4000000 "x") 1 }}{{ $b := print (repeat 4000000 "x") 2 }}`
	for text, want := range map[string]string{
		twins + "{{ eq $a" + strings.Repeat(" $b", 40_000) + " }}":                        "more than 1000 variables",
		twins + "{{ and" + strings.Repeat(" (ne $a $b)", 20_000) + " }}":                  "more than 1000 variables",
		twins + "{{ range 99999 }}{{ eq $a" + strings.Repeat(" $b", 900) + " }}{{ end }}": "takes longer than",
		"{{ $a := 1 }}{{ list" + strings.Repeat(" $a", maxVariables) + " }}":              "$ signs",
		strings.Repeat("{{ 1 }}", maxActions+1):                                           "actions",
	} {
		parsed, failure := Parse(text)
		if failure == nil {
			_, failure = parsed.renderUntil(time.Now().Add(100*time.Millisecond), nil)
		}
		if failure == nil || !strings.Contains(failure.Message, want) {
			t.Errorf("%.120s: got %v, want %q", text, failure, want)
		}
	}
}

func TestNothingDependsOnTheMachineOrTheMoment(t *testing.T) {
	for name := range library {
		for _, part := range []string{"rand", "date", "gen", "env", "host", "crypt", "uuid", "now", "ago", "shuffle", "passw"} {
			if strings.Contains(strings.ToLower(name), part) {
				t.Errorf("%s is available", name)
			}
		}
	}
}

func TestLinesMapBack(t *testing.T) {
	parsed, _ := Parse("a\n{{- range 2 }}\nb\n{{- end }}\n{{ \"c\\nd\" }}\ne\n")
	output, _ := parsed.Render(nil)
	if got := fmt.Sprint(output.origins); got != "[1 3 3 5 5 6]" {
		t.Errorf("%q comes from lines %s", output.Text, got)
	}
}

func TestConcurrentRunsShareTheCacheAndTheirData(t *testing.T) {
	const shared = `{{ $_ := set .V.a "n" (add1 .V.a.n) }}{{ .V.a.n }}`
	data := sample()
	var runs sync.WaitGroup
	for run := range 8 {
		runs.Go(func() {
			for i := range cacheEntries / 4 {
				own := fmt.Sprint(run, "-", i)
				for text, want := range map[string]string{shared: "10737418241", own + "{{ .V.b }}": own + "x"} {
					if got, failure := render(text, data); got != want {
						t.Errorf("got %q, %v; want %q", got, failure, want)
					}
				}
			}
		})
	}
	runs.Wait()
	first, _ := Parse(shared)
	if second, _ := Parse(shared); first != second || cache.Len() != cacheEntries {
		t.Errorf("the cache has %d entries, and returned %p and %p", cache.Len(), first, second)
	}
}
