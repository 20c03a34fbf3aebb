package saltconf

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// merger merges the values that several files give to one setting, as Salt's
// dictupdate.update does with merge_lists. It remembers the items of each list
// that it has grown, so that adding to one costs no more than the added items.
type merger struct {
	items    map[string]bool
	children map[string]*merger
}

// child returns the merger for one key of a mapping.
func (m *merger) child(key string) *merger {
	if m.children == nil {
		m.children = map[string]*merger{}
	}
	if m.children[key] == nil {
		m.children[key] = &merger{}
	}
	return m.children[key]
}

// merge may change old, which is what the last call returned.
func (m *merger) merge(old, next any) any {
	switch old := old.(type) {
	case map[string]any:
		if next, ok := next.(map[string]any); ok {
			for key, value := range next {
				old[key] = m.child(key).merge(old[key], value)
			}
			return old
		}
	case []any:
		if next, ok := next.([]any); ok {
			if m.items == nil {
				m.items = map[string]bool{}
				m.remember(old)
			}
			added := slices.DeleteFunc(next, func(item any) bool { return m.items[fingerprint(item)] })
			m.remember(added)
			return append(old, added...)
		}
	}
	*m = merger{}
	return next
}

func (m *merger) remember(items []any) {
	for _, item := range items {
		m.items[fingerprint(item)] = true
	}
}

// fingerprint returns the same text for two values exactly when Python finds them equal.
func fingerprint(value any) string {
	var out strings.Builder
	var write func(any)
	write = func(value any) {
		switch value := value.(type) {
		case []any:
			out.WriteString("[")
			for _, item := range value {
				write(item)
			}
			out.WriteString("]")
		case map[string]any:
			out.WriteString("{")
			for _, key := range slices.Sorted(maps.Keys(value)) {
				write(key)
				write(value[key])
			}
			out.WriteString("}")
		default:
			fmt.Fprintf(&out, "%#v,", pythonIdentity(value))
		}
	}
	write(value)
	return out.String()
}
