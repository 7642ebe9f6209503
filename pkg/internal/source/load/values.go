package load

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/pulsync/pulsync/pkg/internal/base/decode"
	"github.com/pulsync/pulsync/pkg/internal/base/diag"
	"github.com/pulsync/pulsync/pkg/internal/base/secret"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/source"
)

// readValues merges what templates see as .Values, and splits the snapshot's documents into manifests and values files.
func (l *loader) readValues() (manifests, valuesFiles []source.Document) {
	var valuesPaths []string
	for _, name := range l.Source.ValuesFiles {
		if git := l.Source.Git; git != nil && !l.Local {
			name = path.Join(".", git.Path, name)
		}
		valuesPaths = append(valuesPaths, path.Clean(name))
		var data []byte
		err := fmt.Errorf("the source %q has no files", l.Source.Name)
		if l.snapshot.Open != nil {
			data, err = l.snapshot.Open(name, source.MaxFileSize)
		}
		if err != nil {
			remedy := "check the source's valuesFiles"
			if errors.Is(err, fs.ErrNotExist) {
				remedy = "add it, or correct the source's valuesFiles, which are relative to its folder"
			}
			l.fatal(errorAt(diag.Place{File: name}, "cannot read the values file: "+err.Error(), remedy))
			continue
		}
		l.addValues(source.Document{Path: name, Data: data}, true)
	}
	l.addValues(source.Document{Path: "the source's values", Data: l.Source.Values}, false)
	for _, file := range l.Values {
		l.addValues(file, false)
	}
	l.valuesUnknown = l.stopsWrites
	for _, file := range l.snapshot.Documents {
		if slices.Contains(valuesPaths, path.Clean(file.Origin())) {
			valuesFiles = append(valuesFiles, file)
		} else {
			manifests = append(manifests, file)
		}
	}
	return manifests, valuesFiles
}

// refuseManifestsAsValues stops the run if a values file has a manifest, whose resources would look deleted.
func (l *loader) refuseManifestsAsValues(valuesFiles []source.Document) {
	for _, file := range slices.Concat(valuesFiles, l.Values) {
		decode.EachDocument(file.Origin(), file.Data, func(root *yaml.Node) {
			if slices.Contains(apiVersions, decode.ChildText(root, "apiVersion")) {
				at := diag.Place{File: file.Origin(), Line: root.Line}
				l.fatal(errorAt(at, "this values file has a manifest, which would not be applied", "keep manifests and values in files of their own"))
			}
		})
	}
}

func (l *loader) addValues(file source.Document, inRepository bool) {
	roots, problems := decode.Documents(file.Path, file.Data)
	for _, root := range roots {
		decoder := &decode.Decoder{File: file.Path}
		var text json.RawMessage
		decode.Into(decoder, root, "", &text)
		decoder.RefuseYAML11Booleans(root, "")
		problems = append(problems, decoder.Problems...)
		var values map[string]any
		reader := json.NewDecoder(bytes.NewReader(text))
		reader.UseNumber()
		if decode.Resolve(root).Kind != yaml.MappingNode || reader.Decode(&values) != nil {
			problems.Add(diag.Error, diag.Place{File: file.Path, Line: root.Line}, "values must be a mapping", "write key: value lines")
		}
		if l.Proposed {
			maskCredentials("", values, false, inRepository)
		}
		overlay(l.values, values)
	}
	if len(problems) > 0 {
		l.fatal(problems...)
	}
}

// overlay merges mappings key by key. Anything else replaces what was there, and null removes it.
func overlay(base, over map[string]any) {
	for key, value := range over {
		switch value := value.(type) {
		case nil:
			delete(base, key)
		case map[string]any:
			inner, isMapping := base[key].(map[string]any)
			if !isMapping {
				inner = map[string]any{}
			}
			overlay(inner, value)
			base[key] = inner
		default:
			base[key] = withNumbers(value)
		}
	}
}

// withNumbers converts whole numbers to integers, so that they print as digits and can be compared with a template's integer literals.
func withNumbers(value any) any {
	switch value := value.(type) {
	case map[string]any:
		for key, item := range value {
			value[key] = withNumbers(item)
		}
	case []any:
		for i, item := range value {
			value[i] = withNumbers(item)
		}
	case json.Number:
		if whole, err := value.Int64(); err == nil {
			return whole
		}
		// A number that a float cannot hold exactly stays as it was written.
		if number, err := value.Float64(); err == nil && math.Abs(number) < 1<<53 {
			if number == math.Trunc(number) {
				return int64(number)
			}
			return number
		}
	}
	return value
}

// maskedValue is what a pull request's templates see in place of a credential.
const maskedValue = "withheld-from-plan"

// maskCredentials replaces the credentials in values before any template runs, so that no template function can encode them.
// Booleans, nulls and empty texts stay, since they hold no secret and templates branch on them.
// InGroup means that a key above the value names credentials.
func maskCredentials(key string, value any, inGroup, inRepository bool) any {
	switch value := value.(type) {
	case map[string]any:
		// Lists of settings are often written as {name: DB_PASSWORD, value: ...}.
		name, _ := value["name"].(string)
		for inner, item := range value {
			value[inner] = maskCredentials(inner, item, inGroup || secret.IsCredentialGroup(key) || inner == "value" && secret.IsCredentialKey(name), inRepository)
		}
		return value
	case []any:
		for i, item := range value {
			value[i] = maskCredentials(key, item, inGroup, inRepository)
		}
		return value
	case nil, bool:
		return value
	}
	text := fmt.Sprint(value)
	shown := secret.Redact(key, text)
	if inGroup && text != "" {
		shown = secret.Mask
	}
	if shown == text {
		return value
	}
	replacement := maskedValue
	if inRepository {
		// A few digits of a digest make an edited value show as a change. They reveal nothing, because the plan's readers can read the file.
		replacement += "-" + resource.Digest(text)[:4]
	}
	return strings.ReplaceAll(shown, secret.Mask, replacement)
}
