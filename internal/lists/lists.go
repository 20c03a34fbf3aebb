// Package lists has the operations on lists of names that the package slices lacks. None changes its arguments.
package lists

import (
	"slices"
	"strings"
)

// Without returns the list without the given items.
func Without(list []string, items ...string) []string {
	return slices.DeleteFunc(slices.Clone(list), func(item string) bool { return slices.Contains(items, item) })
}

// Union returns the list and the items together, sorted and each once.
func Union(list []string, items ...string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(list, items))))
}

// Prefixed returns the list with a prefix before each item.
func Prefixed(prefix string, list []string) []string {
	prefixed := make([]string, len(list))
	for i, item := range list {
		prefixed[i] = prefix + item
	}
	return prefixed
}

// Unprefixed returns the rest of each name that starts with a prefix.
func Unprefixed(prefix string, names []string) []string {
	var rests []string
	for _, name := range names {
		if rest, ok := strings.CutPrefix(name, prefix); ok {
			rests = append(rests, rest)
		}
	}
	return rests
}
