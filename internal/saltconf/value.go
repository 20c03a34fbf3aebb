package saltconf

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Pair is one entry of a mapping.
type Pair struct {
	Key   string
	Line  int
	Value *yaml.Node
}

// aliased returns the node that an alias stands for, or else node itself.
func aliased(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// Pairs returns the entries of a mapping from Parse: its own in order, then
// those that "<<" merges in. Anything but a mapping has none.
func Pairs(node *yaml.Node) []Pair {
	if node = aliased(node); node.Kind != yaml.MappingNode {
		return nil
	}
	var own, inherited []Pair
	for pair := range slices.Chunk(node.Content, 2) {
		key := aliased(pair[0])
		if !isMerge(key) {
			own = append(own, Pair{Key: key.Value, Line: pair[0].Line, Value: aliased(pair[1])})
			continue
		}
		for _, mapping := range merged(pair[1]) {
			inherited = append(inherited, Pairs(mapping)...)
		}
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(append(own, inherited...), func(p Pair) bool {
		repeated := seen[p.Key]
		seen[p.Key] = true
		return repeated
	})
}

func isMerge(key *yaml.Node) bool { return key.Tag == "!!merge" }

// merged returns the mappings that the value of a "<<" names.
func merged(value *yaml.Node) []*yaml.Node {
	if value = aliased(value); value.Kind != yaml.SequenceNode {
		return []*yaml.Node{value}
	}
	mappings := make([]*yaml.Node, len(value.Content))
	for i, item := range value.Content {
		mappings[i] = aliased(item)
	}
	return mappings
}

// Value returns what Salt makes of a node from Parse: nil, a bool, an int64, a
// float64, a string, a []any or a map[string]any.
func Value(node *yaml.Node) any {
	switch node = aliased(node); node.Kind {
	case yaml.SequenceNode:
		list := make([]any, len(node.Content))
		for i, item := range node.Content {
			list[i] = Value(item)
		}
		return list
	case yaml.MappingNode:
		mapping := map[string]any{}
		for _, pair := range Pairs(node) {
			mapping[pair.Key] = Value(pair.Value)
		}
		return mapping
	}
	return scalar(node)
}

func scalar(node *yaml.Node) any {
	if node.Style&yaml.TaggedStyle == 0 && node.Style != 0 {
		return node.Value
	}
	switch {
	case node.Style == 0 || node.Tag == "!!int":
		return resolve(node.Value)
	case node.Tag == "!!null":
		return nil
	case node.Tag == "!!bool":
		return resolve(strings.ToLower(node.Value))
	case node.Tag == "!!float":
		if f, err := strconv.ParseFloat(strings.ReplaceAll(node.Value, "_", ""), 64); err == nil && !math.IsInf(f, 0) && !math.IsNaN(f) {
			return f
		}
	}
	return node.Value
}

// The plain scalars that YAML 1.1 takes for numbers. The library reads YAML 1.2.
var (
	integer     = regexp.MustCompile(`^[-+]?(?:0b[01_]+|0x[0-9a-fA-F_]+|0[0-7_]*|[1-9][0-9_]*)$`)
	decimal     = regexp.MustCompile(`^(?:[-+]?[0-9][0-9_]*\.[0-9_]*|\.[0-9][0-9_]*)(?:[eE][-+][0-9]+)?$`)
	sexagesimal = regexp.MustCompile(`^[-+]?[1-9][0-9_]*(?::[0-5]?[0-9])+$|^[-+]?[0-9][0-9_]*(?::[0-5]?[0-9])+\.[0-9_]*$`)
)

// resolve gives an unquoted scalar its type. Dates stay text, as they do in Salt. So do numbers that are too large for
// Go's types.
func resolve(s string) any {
	switch s {
	case "", "~", "null", "Null", "NULL":
		return nil
	case "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON":
		return true
	case "no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF":
		return false
	}
	digits := strings.ReplaceAll(s, "_", "")
	switch {
	case integer.MatchString(s):
		base := 0
		if s[0] == '0' && !strings.ContainsAny(s, "bx") {
			base = 10 // Salt drops leading zeros, for the sake of file modes.
		}
		if n, err := strconv.ParseInt(digits, base, 64); err == nil {
			return n
		}
	case decimal.MatchString(s):
		if f, err := strconv.ParseFloat(digits, 64); err == nil {
			return f
		}
	case sexagesimal.MatchString(s):
		var total float64
		for part := range strings.SplitSeq(strings.TrimLeft(digits, "+-"), ":") {
			n, _ := strconv.ParseFloat(part, 64)
			total = total*60 + n
		}
		if s[0] == '-' {
			total = -total
		}
		if strings.Contains(s, ".") {
			return total
		}
		return int64(total)
	}
	return s
}
