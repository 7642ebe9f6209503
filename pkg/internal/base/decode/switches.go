package decode

import (
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"
)

// oldBooleans are true and false to Helm and kubectl, and text in YAML 1.2.
var oldBooleans = map[string]bool{"yes": true, "on": true, "no": false, "off": false}

// RefuseOldBooleans is for values that have no type to decide what a bare no means. As text, a template's if would take it for true.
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
		if meaning, isOld := oldBooleans[strings.ToLower(node.Value)]; isOld && node.Style == 0 {
			d.fail(path, node.Value+" could be a boolean or text", fmt.Sprintf("write %t, or %q in quotes", meaning, node.Value))
		}
	}
}
