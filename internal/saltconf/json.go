package saltconf

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// FromJSON turns a JSON object into a configuration file, as Encode does, but
// keeps the order of its keys: that of file_roots, for one, matters to Salt.
// An error never quotes the document, which may hold secrets.
func FromJSON(document string) ([]byte, error) {
	if len(document) > MaxSize || !utf8.ValidString(document) {
		return nil, errors.New("the JSON is too large, or is not UTF-8")
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(document), new(json.RawMessage))); ok {
		return nil, fmt.Errorf("the JSON is malformed at byte %d: %w", syntax.Offset, syntax)
	}
	decoder := json.NewDecoder(strings.NewReader(document))
	decoder.UseNumber()
	node, err := jsonNode(decoder, 0)
	if err != nil {
		return nil, err
	}
	if node.Kind != yaml.MappingNode {
		return nil, errors.New("the JSON is not an object")
	}
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err = encoder.Encode(node)
	return out.Bytes(), err
}

func jsonNode(decoder *json.Decoder, depth int) (*yaml.Node, error) {
	token, err := decoder.Token()
	opening, nested := token.(json.Delim)
	if err != nil || !nested {
		return toNode(token), err
	}
	if depth >= MaxDepth {
		return nil, fmt.Errorf("the JSON is nested more than %d deep", MaxDepth)
	}
	node := &yaml.Node{Kind: yaml.SequenceNode}
	for decoder.More() {
		item, err := jsonNode(decoder, depth+1)
		if err != nil {
			return nil, err
		}
		node.Content = append(node.Content, item)
	}
	if opening == '{' {
		node.Kind, node.Content = yaml.MappingNode, lastOfEachKey(node.Content)
	}
	_, err = decoder.Token()
	return node, err
}

// lastOfEachKey does what Python's JSON reader does with a repeated key, which
// Salt's YAML reader would refuse.
func lastOfEachKey(pairs []*yaml.Node) []*yaml.Node {
	var kept []*yaml.Node
	places := map[string]int{}
	for i := 0; i+1 < len(pairs); i += 2 {
		if at, seen := places[pairs[i].Value]; seen {
			kept[at+1] = pairs[i+1]
			continue
		}
		places[pairs[i].Value] = len(kept)
		kept = append(kept, pairs[i], pairs[i+1])
	}
	return kept
}
