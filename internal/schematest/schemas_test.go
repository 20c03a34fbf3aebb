package schematest

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/saltup/saltup/detect"
	"github.com/saltup/saltup/doctor"
	"github.com/saltup/saltup/internal/fleet"
	"github.com/saltup/saltup/internal/mirror"
	"github.com/saltup/saltup/internal/ui"
)

// The schemas allow fields that they do not know, so that saltup can add some.
// Validating output would therefore not notice one that nobody described.
func TestSchemasDescribeEveryField(t *testing.T) {
	for name, document := range map[string]any{
		"detect": detect.Platform{}, "doctor": ui.Report{}, "change": ui.Change{}, "summary": fleet.Summary{},
		"mirror": mirror.Outcome{},
		"explain": struct {
			Findings []doctor.Finding `json:"findings"`
		}{},
	} {
		schema := compile(t, name)
		delete(schema.Properties, "schema")
		delete(schema.Properties, "error")
		compare(t, name, schema, reflect.TypeOf(document))
	}
}

func compare(t *testing.T, path string, schema *jsonschema.Schema, typ reflect.Type) {
	switch {
	case schema.Ref != nil:
		compare(t, path, schema.Ref, typ)
	case typ.Kind() == reflect.Pointer:
		compare(t, path, schema, typ.Elem())
	case typ.Kind() == reflect.Slice && schema.Items2020 != nil:
		compare(t, path+"[]", schema.Items2020, typ.Elem())
	case typ == reflect.TypeFor[doctor.Kind]():
		for _, kind := range doctor.Kinds() {
			if err := schema.Validate(string(kind)); err != nil {
				t.Errorf("%s lacks %s", path, kind)
			}
		}
	case typ.Kind() == reflect.Struct:
		var names []string
		for _, field := range reflect.VisibleFields(typ) {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
				names = append(names, name)
				if property := schema.Properties[name]; property != nil {
					compare(t, path+"."+name, property, field.Type)
				}
			}
		}
		slices.Sort(names)
		if diff := cmp.Diff(names, slices.Sorted(maps.Keys(schema.Properties))); diff != "" {
			t.Errorf("%s (-Go +docs/schemas):\n%s", path, diff)
		}
	}
}

func TestSchemasRefuseWhatIsWrong(t *testing.T) {
	for _, name := range []string{"detect", "doctor", "explain", "change", "summary", "unreachable", "preflight", "mirror"} {
		for _, document := range []map[string]any{{"schema": 1}, {"schema": 2, "error": "x"}, {"error": "x"}} {
			if compile(t, name).Validate(document) == nil {
				t.Errorf("%s accepts %v", name, document)
			}
		}
	}
}
