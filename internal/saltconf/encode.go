package saltconf

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Encode writes a value as YAML, with the keys of each map in order. Every
// string comes back from Salt's YAML 1.1 reader as the same string: "no",
// "1.10" and "web: 1" are quoted. The value must be one that encoding/json can
// write; a json.Number keeps all of its digits.
func Encode(value any) []byte {
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := encoder.Encode(toNode(plainData(value))); err != nil {
		panic(fmt.Sprintf("saltconf: encode %T: %v", value, err))
	}
	return out.Bytes()
}

// plainData reduces any Go value to the six types of JSON.
func plainData(value any) (data any) {
	encoded, err := json.Marshal(value)
	if err == nil {
		decoder := json.NewDecoder(bytes.NewReader(encoded))
		decoder.UseNumber()
		err = decoder.Decode(&data)
	}
	if err != nil {
		panic(fmt.Sprintf("saltconf: encode %T: %v", value, err))
	}
	return data
}

func toNode(data any) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode}
	switch data := data.(type) {
	case map[string]any:
		node.Kind = yaml.MappingNode
		for _, key := range slices.Sorted(maps.Keys(data)) {
			node.Content = append(node.Content, toNode(key), toNode(data[key]))
		}
	case []any:
		node.Kind = yaml.SequenceNode
		for _, item := range data {
			node.Content = append(node.Content, toNode(item))
		}
	case string:
		node.Tag, node.Value = "!!str", data
		if !staysText(data) {
			node.Style = yaml.DoubleQuotedStyle
		}
	case json.Number:
		node.Value = number(string(data))
	case nil:
		node.Value = "null"
	default:
		node.Value = fmt.Sprint(data)
	}
	return node
}

// A name, a path, a URL or an IPv4 address: nothing else goes unquoted.
var bareWord = regexp.MustCompile(`^(?:[A-Za-z/](?:[\w./:@-]*[\w./])?|\d+\.\d+\.\d+\.\d+)$`)

func staysText(s string) bool {
	return bareWord.MatchString(s) && resolve(s) == any(s)
}

// number rewrites an exponent, which in YAML 1.1 needs a sign and a point before it.
func number(s string) string {
	mantissa, exponent, found := strings.Cut(strings.ToLower(s), "e")
	if !found {
		return s
	}
	if !strings.Contains(mantissa, ".") {
		mantissa += ".0"
	}
	if !strings.ContainsAny(exponent, "+-") {
		exponent = "+" + exponent
	}
	return mantissa + "e" + exponent
}
