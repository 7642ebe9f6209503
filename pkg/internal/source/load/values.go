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

// readValues gathers what templates see as .Values, and returns the files that are left to be manifests.
func (l *loader) readValues(files []source.File) []source.File {
	l.values = map[string]any{}
	var taken []string
	for _, name := range l.Source.ValuesFiles {
		if git := l.Source.Git; git != nil && !l.Local {
			name = path.Join(".", git.Path, name)
		}
		taken = append(taken, path.Clean(name))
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
			l.fatal(diag.Problem{Severity: diag.Error, Place: diag.Place{File: name}, Message: "cannot read the values file: " + err.Error(), Remedy: remedy})
			continue
		}
		l.addValues(source.File{Path: name, Data: data}, withholder{showsEdits: true})
	}
	l.addValues(source.File{Path: "the source's values", Data: l.Source.Values}, withholder{})
	for _, file := range l.Values {
		l.addValues(file, withholder{})
	}
	l.valuesUnknown = l.stopsWrites
	return slices.DeleteFunc(slices.Clone(files), func(file source.File) bool { return slices.Contains(taken, path.Clean(file.Origin())) })
}

func (l *loader) addValues(file source.File, credentials withholder) {
	roots, problems := decode.Documents(file.Path, file.Data)
	for _, root := range roots {
		decoder := &decode.Decoder{File: file.Path}
		var text json.RawMessage
		decode.Into(decoder, root, "", &text)
		decoder.RefuseOldBooleans(root, "")
		problems = append(problems, decoder.Problems...)
		var values map[string]any
		reader := json.NewDecoder(bytes.NewReader(text))
		reader.UseNumber()
		if decode.Resolve(root).Kind != yaml.MappingNode || reader.Decode(&values) != nil {
			problems.Add(diag.Error, diag.Place{File: file.Path, Line: root.Line}, "values must be a mapping", "write key: value lines")
		}
		if l.Proposed {
			credentials.withhold("", values, false)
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

// withNumbers makes whole numbers integers, so that they print as digits and compare with a template's own.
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
		// What a float cannot hold exactly stays as it was written.
		if number, err := value.Float64(); err == nil && math.Abs(number) < 1<<53 {
			if number == math.Trunc(number) {
				return int64(number)
			}
			return number
		}
	}
	return value
}
