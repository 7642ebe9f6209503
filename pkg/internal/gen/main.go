// Command gen writes every file that follows from the spec types in pkg/manifest and from the policy table:
// the manifests' JSON Schema, docs/reference.md, the CRDs, and the lists of kinds in the YAML below infra.
// `make generate` runs it from the module's root.
//
// Two sorts of spec field need the marker +kubebuilder:validation:Schemaless: a json.RawMessage, and text that may be written
// as a decimal number. A blank line between the marker and the field's comment keeps it out of the JSON Schema and the reference.
package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
)

// files maps a path below the module's root to its content. A nil content means that the file must not exist.
type files map[string][]byte

func main() {
	controllerGen := flag.String("controller-gen", "controller-gen", "the program that derives the CRDs' schemas")
	check := flag.Bool("check", false, "write nothing, and fail if a file is stale")
	flag.Parse()

	generated, err := withoutTools()
	if err == nil {
		err = generated.addCRDs(*controllerGen)
	}
	if err == nil {
		err = generated.update(*check)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// withoutTools generates all that needs no other program, which is everything but the CRDs.
func withoutTools() (files, error) {
	schema, err := manifestSchema()
	if err != nil {
		return nil, err
	}
	text, err := json.MarshalIndent(schema, "", "  ")
	generated := files{schemaFile: append(text, '\n'), "docs/reference.md": []byte(referencePage(schema))}
	return generated, errors.Join(err, generated.addKindLists())
}

// update writes the files that are stale. With check, it reports them instead.
func (f files) update(check bool) error {
	var errs []error
	for _, path := range slices.Sorted(maps.Keys(f)) {
		current, _ := os.ReadFile(path) // A file that cannot be read is stale.
		switch {
		case bytes.Equal(current, f[path]):
		case check:
			errs = append(errs, fmt.Errorf("%s is stale; run make generate", path))
		case f[path] == nil:
			errs = append(errs, os.Remove(path))
		default:
			errs = append(errs, os.WriteFile(path, f[path], 0o644))
		}
	}
	return errors.Join(errs...)
}
