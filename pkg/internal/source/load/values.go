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

	"go.yaml.in/yaml/v3"

	"github.com/pulsync/pulsync/pkg/internal/base/decode"
	"github.com/pulsync/pulsync/pkg/internal/base/diag"
	"github.com/pulsync/pulsync/pkg/internal/source"
)

// readValues merges what templates see as .Values, and returns the snapshot's documents without the values files.
func (l *loader) readValues() (manifests []source.Document) {
	l.values = map[string]any{}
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
		l.addValues(source.Document{Path: name, Data: data}, credentialMasker{showsEdits: true})
	}
	l.addValues(source.Document{Path: "the source's values", Data: l.Source.Values}, credentialMasker{})
	for _, file := range l.Values {
		l.addValues(file, credentialMasker{})
	}
	l.valuesUnknown = l.stopsWrites
	return slices.DeleteFunc(slices.Clone(l.snapshot.Documents), func(file source.Document) bool {
		isValues := slices.Contains(valuesPaths, path.Clean(file.Origin()))
		if isValues {
			l.valuesFiles = append(l.valuesFiles, file)
		}
		return isValues
	})
}

// refuseManifestsAsValues stops the run if a values file has a manifest, whose resources would look deleted.
func (l *loader) refuseManifestsAsValues() {
	for _, file := range slices.Concat(l.valuesFiles, l.Values) {
		decode.EachDocument(file.Origin(), file.Data, func(root *yaml.Node) {
			if slices.Contains(apiVersions, decode.ChildText(root, "apiVersion")) {
				at := diag.Place{File: file.Origin(), Line: root.Line}
				l.fatal(errorAt(at, "this values file has a manifest, which would not be applied", "keep manifests and values in files of their own"))
			}
		})
	}
}

func (l *loader) addValues(file source.Document, credentials credentialMasker) {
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
			credentials.mask("", values, false)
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
