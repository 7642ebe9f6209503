package decode

import (
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"
)

// yaml11Booleans are booleans to Helm and kubectl, which read YAML 1.1, and strings in YAML 1.2.
var yaml11Booleans = map[string]bool{"yes": true, "on": true, "no": false, "off": false}

// RefuseOldBooleans reports each unquoted yes, no, on or off in untyped values. They would be read as strings, so a template's if would treat no as
// true.
func (d *Decoder) RefuseOldBooleans(node *yaml.Node, path string) {
	if node = Resolve(node); node == nil {
		return
	}
	switch node.Kind {
	case yaml.MappingNode:
		for _, pair := range Pairs(node) {
			d.RefuseOldBooleans(pair.Value, Join(path, pair.Key.Value))
		}
	case yaml.SequenceNode:
		for i, item := range node.Content {
			d.RefuseOldBooleans(item, fmt.Sprintf("%s[%d]", path, i))
		}
	default:
		if meaning, isOld := yaml11Booleans[strings.ToLower(node.Value)]; isOld && node.Style == 0 {
			d.fail(path, node.Value+" could be a boolean or text", fmt.Sprintf("write %t, or %q in quotes", meaning, node.Value))
		}
	}
}
