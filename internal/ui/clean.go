package ui

import (
	"reflect"
	"regexp"

	"github.com/saltup/saltup/internal/text"
)

// Clean returns a deep copy of v in which every exported string has passed
// text.Safe and no list is nil. Going by reflection means that a field added to a
// document cannot be forgotten.
func Clean[T any](v T) T {
	clean(reflect.ValueOf(&v).Elem())
	return v
}

func clean(v reflect.Value) {
	switch v.Kind() {
	case reflect.String:
		v.SetString(text.Safe(v.String()))
	case reflect.Struct:
		for i := range v.NumField() {
			if field := v.Field(i); field.CanSet() || v.Type().Field(i).Anonymous && field.Kind() == reflect.Struct {
				clean(field)
			}
		}
	case reflect.Slice:
		v.Set(cleanSlice(v))
	case reflect.Map:
		entries := reflect.MakeMap(v.Type())
		for key, value := range v.Seq2() {
			entries.SetMapIndex(cleanCopy(key), cleanCopy(value))
		}
		v.Set(entries)
	case reflect.Pointer:
		if !v.IsNil() {
			v.Set(cleanCopy(v.Elem()).Addr())
		}
	case reflect.Interface:
		if !v.IsNil() {
			v.Set(cleanCopy(v.Elem()))
		}
	}
}

func cleanCopy(v reflect.Value) reflect.Value {
	copied := reflect.New(v.Type()).Elem()
	copied.Set(v)
	clean(copied)
	return copied
}

func cleanSlice(v reflect.Value) reflect.Value {
	items := reflect.MakeSlice(v.Type(), 0, v.Len())
	var key keyFilter
	for _, item := range v.Seq2() {
		if item.Kind() != reflect.String || !key.hides(item.String()) {
			items = reflect.Append(items, cleanCopy(item))
		}
	}
	return items
}

var keyArmor = regexp.MustCompile(`-----(BEGIN|END) [A-Z ]*PRIVATE KEY`)

// keyFilter finds the rest of a private key that arrives a line at a time, where
// text.Safe can recognise only the first line.
type keyFilter struct{ inside bool }

func (k *keyFilter) hides(line string) bool {
	hidden := k.inside
	for _, armor := range keyArmor.FindAllStringSubmatch(line, -1) {
		k.inside = armor[1] == "BEGIN"
	}
	return hidden
}
