// Package schematest lets tests hold saltup's output to the schemas in docs/schemas.
package schematest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// Validate fails the test unless document fits the schema of this name.
func Validate(t testing.TB, name, document string) {
	t.Helper()
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(document))
	if err == nil {
		err = compile(t, name).Validate(value)
	}
	if err != nil {
		t.Errorf("%v\nin %s", err, document)
	}
}

// compile finds the schema in the module that the test runs in.
func compile(t testing.TB, name string) *jsonschema.Schema {
	t.Helper()
	dir, _ := os.Getwd()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	schema, err := jsonschema.NewCompiler().Compile(filepath.Join(dir, "docs/schemas", name+".schema.json"))
	if err != nil {
		t.Fatal(err)
	}
	return schema
}
