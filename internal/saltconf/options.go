package saltconf

import (
	_ "embed"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Type is the type of a setting's value.
type Type string

// The types. Digits is text that Python's int takes, such as "4506" in quotes, and Text is any other text.
const (
	Null    Type = "null"
	Boolean Type = "boolean"
	Integer Type = "integer"
	Number  Type = "number"
	Digits  Type = "digits"
	Text    Type = "text"
	List    Type = "list"
	Mapping Type = "mapping"
)

var digits = regexp.MustCompile(`^\s*[-+]?\d+\s*$`)

// TypeOf returns the type of what Value returns.
func TypeOf(value any) Type {
	switch value := value.(type) {
	case bool:
		return Boolean
	case int64:
		return Integer
	case float64:
		return Number
	case string:
		if digits.MatchString(value) {
			return Digits
		}
		return Text
	case []any:
		return List
	case map[string]any:
		return Mapping
	}
	return Null
}

// Phrase names the type within a sentence.
func (t Type) Phrase() string {
	return map[Type]string{
		Null: "empty", Boolean: "True or False", Integer: "a whole number", Number: "a number", Digits: "text in quotes",
		Text: "text", List: "a list", Mapping: "a mapping",
	}[t]
}

// Option is one of Salt's own settings. Modules and extensions read others, which Salt does not list.
type Option struct {
	Name string
	// Types are those that Salt declares. There are none if it declares none.
	Types []Type
	// Roles has salt.Minion and salt.Master, where they have a default for it.
	Roles []string
	// Lines are the release lines that declare it, such as "3008".
	Lines []string

	// breaks has, for a role, the types that stop its daemon.
	breaks map[string][]Type
}

var (
	//go:embed options.tsv
	optionsTSV string
	//go:embed breaks.tsv
	breaksTSV string
)

var options = sync.OnceValue(func() map[string]Option {
	table := map[string]Option{}
	for _, row := range tableRows(optionsTSV) {
		table[row[0]] = Option{Name: row[0], Types: cell[Type](row[1]), Roles: cell[string](row[2]), Lines: cell[string](row[3])}
	}
	for _, row := range tableRows(breaksTSV) {
		option := table[row[1]]
		if option.breaks == nil {
			option.breaks = map[string][]Type{}
		}
		for _, role := range cell[string](row[0]) {
			option.breaks[role] = cell[Type](row[2])
		}
		table[row[1]] = option
	}
	return table
})

func tableRows(table string) (rows [][]string) {
	for line := range strings.Lines(table) {
		if !strings.HasPrefix(line, "#") {
			rows = append(rows, strings.Fields(line))
		}
	}
	return rows
}

func cell[T ~string](words string) (items []T) {
	for word := range strings.SplitSeq(words, ",") {
		if word != "-" {
			items = append(items, T(word))
		}
	}
	return items
}

// OptionNamed returns one of the settings of Salt 3006 to 3008.
func OptionNamed(name string) (Option, bool) {
	option, ok := options()[name]
	return option, ok
}

// Accepts reports whether a value has a type that the setting is meant to have. Like Salt's own check, it takes any
// number where one kind of number is declared, and a number or a Boolean for text.
func (o Option) Accepts(value any) bool {
	// Salt looks such a value up before it uses it.
	if s, ok := value.(string); ok && (strings.HasPrefix(s, "sdb://") || (o.Name == "ipc_write_buffer" && s == "dynamic")) {
		return true
	}
	switch got := TypeOf(value); {
	case len(o.Types) == 0, slices.Contains(o.Types, got):
		return true
	case got == Integer, got == Number:
		return o.IsNumeric() || slices.Contains(o.Types, Text)
	case got == Digits, got == Boolean:
		return slices.Contains(o.Types, Text)
	}
	return false
}

// IsNumeric reports whether the setting takes a number.
func (o Option) IsNumeric() bool {
	return slices.Contains(o.Types, Integer) || slices.Contains(o.Types, Number)
}
