package saltconf

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/saltup/saltup/internal/text"
)

var digitsAndUnderscores = regexp.MustCompile(`^\s*[\d_]*_[\d_]*\s*$`)

// Argument reads a value as Salt's command line does, in salt.utils.args.yamlify_arg. It is YAML, but a list or a mapping
// counts only in brackets or braces, and whatever does not parse is text. The result has one of the types of Value.
func Argument(s string) any {
	trimmed := strings.TrimSpace(s)
	switch {
	case s == "None":
		return nil
	case slices.Contains([]string{"", "---", "...", "|", "!"}, trimmed), digitsAndUnderscores.MatchString(s),
		strings.ContainsAny(s, "\t\r\n"):
		return s
	}
	node, fault := parse([]byte(s))
	if fault != nil {
		return s
	}
	value := Value(node)
	switch value.(type) {
	case map[string]any, []any:
		if s[0] != '{' && s[0] != '[' {
			return s
		}
	case string, nil:
		// What follows a # would be lost as a comment. Salt keeps even the quotes of such a value, which nobody intends.
		if strings.Contains(s, "#") && node.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) == 0 {
			return s
		}
	}
	return value
}

// Inline writes a value of one of Value's types as YAML on one line.
func Inline(value any) string {
	var items []string
	switch value := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			items = append(items, Inline(key)+": "+Inline(value[key]))
		}
		return "{" + strings.Join(items, ", ") + "}"
	case []any:
		for _, item := range value {
			items = append(items, Inline(item))
		}
		return "[" + strings.Join(items, ", ") + "]"
	case float64:
		digits := strconv.FormatFloat(value, 'g', -1, 64)
		if !strings.ContainsAny(digits, ".e") {
			digits += ".0"
		}
		return number(digits)
	case string:
		// Some parsers take no colon in unquoted text within braces.
		if staysText(value) && !strings.Contains(value, ":") {
			return value
		}
		quoted, _ := yaml.Marshal(&yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: value})
		return strings.TrimSuffix(string(quoted), "\n")
	}
	encoded, _ := json.Marshal(value)
	return string(encoded)
}

// Equal reports whether two values are the same, in type too.
func Equal(a, b any) bool { return Inline(a) == Inline(b) }

// Covers reports whether a value holds another. That is what Salt's merging of drop-ins leaves of a list or a mapping.
func Covers(whole, part any) bool {
	switch part := part.(type) {
	case map[string]any:
		mapping, ok := whole.(map[string]any)
		for key, value := range part {
			got, present := mapping[key]
			ok = ok && present && Covers(got, value)
		}
		return ok
	case []any:
		list, ok := whole.([]any)
		for _, item := range part {
			ok = ok && slices.ContainsFunc(list, func(got any) bool { return Equal(got, item) })
		}
		return ok
	}
	return Equal(whole, part)
}

var secretName = regexp.MustCompile(`(?i)pass(?:w|phrase|$|[._-])|pwd|secret|token|credential|(?:^|[._-]|api|access|private)key$|` +
	`(?:^|[._-])(?:auth|community|psk|pin|webhook|dsn)$`)

// IsSecret reports whether a setting may hold a secret, by its name, the names within it, or the form of its text.
func IsSecret(name string, value any) bool {
	option, known := OptionNamed(name)
	if _, isSwitch := value.(bool); isSwitch || value == nil || (known && option.IsNumeric()) {
		return false
	}
	if secretName.MatchString(name) {
		return true
	}
	switch value := value.(type) {
	case map[string]any:
		for key, inner := range value {
			if IsSecret(key, inner) || IsSecret("", key) {
				return true
			}
		}
	case []any:
		return slices.ContainsFunc(value, func(item any) bool { return IsSecret("", item) })
	case string:
		return text.Redact(value) != value || strings.Contains(value, "PRIVATE KEY")
	}
	return false
}

// Hidden is what is shown in the place of a secret.
const Hidden = "xxxxx"

// Shown returns a setting's value as it may stand in a plan or a log.
func Shown(name string, value any) string {
	if IsSecret(name, value) {
		return Hidden
	}
	return text.Safe(Inline(value))
}
