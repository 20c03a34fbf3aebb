package sls

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/saltup/saltup/internal/saltconf"
)

// parseJSON reads one document or several, as `salt` prints one for each minion.
// They become YAML nodes, which keep their order and their lines.
func parseJSON(path, source string) ([]*yaml.Node, error) {
	r := jsonReader{decoder: json.NewDecoder(strings.NewReader(source)), source: source, line: 1}
	r.decoder.UseNumber()
	var documents []*yaml.Node
	for end := len(strings.TrimRightFunc(source, unicode.IsSpace)); r.offset < end; {
		node, err := r.value(0)
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			err = errors.New("the file ends too soon")
		} else if err == nil && node.Kind == yaml.ScalarNode {
			err = errors.New("expected an object")
		}
		if err != nil {
			return nil, errorAt(path, r.line, "not valid JSON: %w", err)
		}
		documents = append(documents, node)
	}
	return documents, nil
}

type jsonReader struct {
	decoder *json.Decoder
	source  string
	// offset and line are where the last token ended.
	offset, line int
	values       int
}

func (r *jsonReader) token() (json.Token, error) {
	token, err := r.decoder.Token()
	end := int(r.decoder.InputOffset())
	r.line += strings.Count(r.source[r.offset:end], "\n")
	r.offset = end
	return token, err
}

func (r *jsonReader) value(depth int) (*yaml.Node, error) {
	if r.values++; r.values > saltconf.MaxValues {
		return nil, fmt.Errorf("there are more than %d values", saltconf.MaxValues)
	}
	if depth > saltconf.MaxDepth {
		return nil, fmt.Errorf("values are nested more than %d deep", saltconf.MaxDepth)
	}
	token, err := r.token()
	if err != nil {
		return nil, err
	}
	node := &yaml.Node{Kind: yaml.ScalarNode, Line: r.line}
	switch token := token.(type) {
	case nil:
	case string:
		node.Value, node.Style = token, yaml.DoubleQuotedStyle
	case json.Delim:
		if node.Kind = yaml.SequenceNode; token == '{' {
			node.Kind = yaml.MappingNode
		}
		for r.decoder.More() || (node.Kind == yaml.MappingNode && len(node.Content)%2 == 1) {
			child, err := r.value(depth + 1)
			if err != nil {
				return nil, err
			}
			node.Content = append(node.Content, child)
		}
		_, err = r.token()
	default:
		node.Value = fmt.Sprint(token)
	}
	return node, err
}
