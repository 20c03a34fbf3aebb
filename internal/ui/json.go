package ui

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/saltup/saltup/internal/text"
)

// schema is the version of every JSON document.
const schema = 1

// JSON writes one document: "schema", then "error" if failure is not nil, then
// the fields of body, which is a struct or nil.
func (t Terminal) JSON(body any, failure error) error {
	head := struct {
		Schema int    `json:"schema"`
		Error  string `json:"error,omitempty"`
	}{Schema: schema}
	if failure != nil {
		head.Error = text.Safe(failure.Error())
	}
	var fields [][]byte
	for _, part := range []any{head, Clean(body)} {
		var object bytes.Buffer
		encoder := json.NewEncoder(&object)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(part); err != nil {
			return fmt.Errorf("write JSON: %w", err)
		}
		if inner, ok := bytes.CutPrefix(bytes.TrimSpace(object.Bytes()), []byte("{")); ok && len(inner) > 1 {
			fields = append(fields, inner[:len(inner)-1])
		}
	}
	var document bytes.Buffer
	if err := json.Indent(&document, fmt.Appendf(nil, "{%s}\n", bytes.Join(fields, []byte(","))), "", "  "); err != nil {
		return fmt.Errorf("write JSON: %w", err)
	}
	_, err := document.WriteTo(t.out)
	return err
}
