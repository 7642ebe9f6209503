package main

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/pulsync/pulsync/pkg/internal/core/policy"
)

// kindList matches a comment that asks for a list of kinds, and the items below it. The comment ends
// with the form of an item, in which KIND stands for PulsarTopic and PLURAL for pulsartopics.
var kindList = regexp.MustCompile("(?m)^(( *)# `make generate` lists each (operator )?kind as (.+)\n)(?: *- .*\n)*")

// addKindLists rewrites the lists of kinds in the YAML below infra, such as those of the roles. The rest of each file is written by hand.
func (f files) addKindLists() error {
	return fs.WalkDir(os.DirFS("."), "infra", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || path.Ext(name) != ".yaml" {
			return err
		}
		text, err := os.ReadFile(name)
		if kindList.Match(text) {
			f[name] = []byte(kindList.ReplaceAllStringFunc(string(text), listKinds))
		}
		return err
	})
}

func listKinds(old string) string {
	match := kindList.FindStringSubmatch(old)
	comment, indent, onlyOperator, form := match[1], match[2], match[3] != "", match[4]
	var items []string
	for _, kind := range policy.Manifests() {
		if !onlyOperator || policy.OperatorHas(kind.Manifest) {
			items = append(items, indent+"- "+strings.NewReplacer("KIND", kind.Manifest, "PLURAL", policy.Plural(kind.Manifest)).Replace(form)+"\n")
		}
	}
	slices.Sort(items)
	return comment + strings.Join(items, "")
}
