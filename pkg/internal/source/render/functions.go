package render

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	"sigs.k8s.io/yaml"
)

// These lists name functions without the prefix "must".
var (
	// nondeterministic functions are in Sprig's hermetic set, but depend on the clock, the time zone, randomness or the platform, or generate keys.
	nondeterministic = strings.Fields(`ago dateModify _date_modify durationRound toDate unixEpoch shuffle randInt
		bcrypt htpasswd derivePassword buildCustomCert encryptAES decryptAES
		genPrivateKey genCA genCAWithKey genSelfSignedCert genSelfSignedCertWithKey genSignedCert genSignedCertWithKey
		osBase osClean osDir osExt osIsAbs`)
	// mutators change the map that they are given.
	mutators = strings.Fields("set unset merge mergeOverwrite")
	// accessors return an existing value, so their results do not count as allocations.
	accessors = strings.Fields("set unset get dig default coalesce required ternary first last")
	// acceptMissing functions may be given a missing value. Any other would silently turn it into "", 0 or "<nil>".
	acceptMissing = strings.Fields("default empty coalesce all any required ternary dig kindIs kindOf typeIs typeIsLike typeOf deepEqual has")
)

// withoutMust turns mustMerge into merge.
func withoutMust(name string) string {
	if rest, found := strings.CutPrefix(name, "must"); found {
		return strings.ToLower(rest[:1]) + rest[1:]
	}
	return name
}

var library = newLibrary()

func newLibrary() template.FuncMap {
	functions := sprig.HermeticTxtFuncMap()
	maps.DeleteFunc(functions, func(name string, _ any) bool { return slices.Contains(nondeterministic, withoutMust(name)) })
	maps.Copy(functions, template.FuncMap{
		"toYaml": toYAML, "required": required, "keys": sortedKeys, "values": sortedValues,
		// These are built in. Listing them here subjects them to the limits.
		"print": fmt.Sprint, "printf": fmt.Sprintf, "println": fmt.Sprintln,
		"html": template.HTMLEscaper, "js": template.JSEscaper, "urlquery": template.URLQueryEscaper,
	})
	for _, name := range []string{"mustMerge", "mustMergeOverwrite"} {
		functions[name] = mergingCopies(functions[name].(merger))
	}
	// Each function is replaced by its "must" form. The other form returns an empty result for bad input, which would look like "not declared".
	for name, function := range functions {
		if baseName := withoutMust(name); baseName != name && functions[baseName] != nil {
			functions[baseName] = function
		}
	}
	return functions
}

type merger = func(map[string]any, ...map[string]any) (any, error)

// mergingCopies makes a merge copy its sources first, so that it cannot create a cycle and then follow it forever.
func mergingCopies(merge merger) merger {
	return func(into map[string]any, from ...map[string]any) (any, error) {
		var copies []map[string]any
		for _, other := range from {
			copies = append(copies, deepCopy(other).(map[string]any))
		}
		return merge(into, copies...)
	}
}

func deepCopy(value any) any {
	switch value := value.(type) {
	case map[string]any:
		duplicate := make(map[string]any, len(value))
		for key, item := range value {
			duplicate[key] = deepCopy(item)
		}
		return duplicate
	case []any:
		duplicate := make([]any, len(value))
		for i, item := range value {
			duplicate[i] = deepCopy(item)
		}
		return duplicate
	}
	return value
}

func toYAML(value any) (string, error) {
	text, err := yaml.Marshal(value)
	return strings.TrimSuffix(string(text), "\n"), err
}

func required(message string, value any) (any, error) {
	if value == nil || value == "" {
		return nil, errors.New(message)
	}
	return value, nil
}

func sortedKeys(dicts ...map[string]any) []string {
	keys := []string{}
	for _, dict := range dicts {
		keys = append(keys, slices.Sorted(maps.Keys(dict))...)
	}
	return keys
}

func sortedValues(dict map[string]any) []any {
	values := []any{}
	for _, key := range sortedKeys(dict) {
		values = append(values, dict[key])
	}
	return values
}
