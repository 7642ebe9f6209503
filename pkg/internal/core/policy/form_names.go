package policy

import (
	"fmt"
	"reflect"
	"strings"
)

var (
	subscriptionAuthMode = verbatim[string]("mode", Samples{Set: "Prefix", Zero: "None", Changed: "Prefix"}).form()
	subscriptionTypes    = nonEmptyNames(Samples{Set: "[Shared, Exclusive, Key_Shared]", Changed: "[Failover]"}).form()
	metricKeys           = nonEmptyNames(Samples{Set: "[team, owner]", Changed: "[team]"}).form()
)

var resourceGroupChoice = func() Form {
	w := verbatim[string]("group name", Samples{Set: "sample-gold", Changed: "sample-silver"})
	w.tidy = nonZero[string]
	return w.form()
}()

var shadowTopics = func() Form {
	w := nonEmptyNames(Samples{Set: "[sample/shadows/b, sample/shadows/a]", Changed: `["persistent://sample/shadows/a"]`})
	w.unit = "set of topics"
	declare := w.declare
	w.declare = func(in *Input, field string) *[]string {
		var topics []string
		for i, name := range or(declare(in, field), nil) {
			topics = append(topics, topicName(in, fmt.Sprintf("%s[%d]", field, i), name, persistent))
		}
		return &topics
	}
	return w.form()
}()

type entryFiltersWire struct {
	// Names are separated by commas.
	Names string `json:"entryFilterNames"`
}

func (w entryFiltersWire) list() []string {
	return strings.FieldsFunc(w.Names, func(r rune) bool { return r == ',' || r == ' ' })
}

var entryFilters = wire[entryFiltersWire]{
	unit:    "list of names",
	samples: Samples{Set: "[first, second]", Changed: "[second]"},
	declare: converted(func(in *Input, field string, list []string) *entryFiltersWire {
		if len(list) == 0 {
			in.fail(field, "an empty list cannot be stored", "name at least one, or remove the line")
		}
		for i, name := range list {
			if name == "" || strings.ContainsAny(name, ", ") {
				in.fail(fmt.Sprintf("%s[%d]", field, i), fmt.Sprintf("%q is not a filter's name", name), "give one name in each item")
			}
		}
		return &entryFiltersWire{strings.Join(list, ",")}
	}),
	export: func(spec reflect.Value, field string, w entryFiltersWire) { put(spec, field, w.list()) },
	tidy: func(w entryFiltersWire) *entryFiltersWire {
		return nonZero(entryFiltersWire{strings.Join(w.list(), ",")})
	},
	show: func(w entryFiltersWire) string { return strings.Join(w.list(), ", then ") },
}.form()
