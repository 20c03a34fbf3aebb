package saltconf

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// This file refuses what Salt's loader (salt/utils/yamlloader.py, on PyYAML's safe
// loader) cannot make a value of. No error quotes a value, which may be a password.

// validate checks a node and all below it. It follows aliases and counts their values against budget, so that code
// which walks the tree later cannot be made to run for ever.
func validate(node *yaml.Node, depth int, budget *int) *Error {
	if *budget--; *budget < 0 {
		return errorAt(node.Line, "the file holds more than %d values once its aliases are expanded", MaxValues)
	}
	if depth > MaxDepth {
		return errorAt(node.Line, "values are nested more than %d deep", MaxDepth)
	}
	node = aliased(node)
	if fault := validateType(node); fault != nil {
		return fault
	}
	for i, child := range node.Content {
		if isKey := node.Kind == yaml.MappingNode && i%2 == 0; isKey && (isMerge(aliased(child)) || isEqualsSign(aliased(child))) {
			continue
		}
		if fault := validate(child, depth+1, budget); fault != nil {
			return fault
		}
	}
	if node.Kind == yaml.MappingNode {
		return validateKeys(node)
	}
	return nil
}

// isEqualsSign is true of YAML 1.1's "default value", which Salt takes only as a key.
func isEqualsSign(node *yaml.Node) bool { return isBare(node) && node.Value == "=" }

// taggedText holds, for each tag that checks its text, what Python converts.
var taggedText = map[string]*regexp.Regexp{
	"!!int": regexp.MustCompile(`^[\s_]*[-+]?_*(?:0b_*[01][01_]*|0x_*[0-9a-fA-F][0-9a-fA-F_]*|\d[\d_]*(?::\d[\d_]*)*)\s*$`),
	"!!float": regexp.MustCompile(`(?i)^[\s_]*[-+]?(?:\.?inf|infinity|\.?nan|` +
		`(?:(?:\d[\d_]*\.?[\d_]*|\.\d[\d_]*)(?:e[-+]?\d+)?(?::\b|\s*$))+)\s*$`),
	"!!bool": regexp.MustCompile(`(?i)^(?:yes|no|true|false|on|off)$`),
}

// digitless are the bare words that YAML takes for numbers, and Python then finds no digit in.
var digitless = regexp.MustCompile(`^(?:[-+]?0[bx]|0+)_+$`)

func validateType(node *yaml.Node) *Error {
	if isBare(node) {
		if isEqualsSign(node) || isMerge(node) || digitless.MatchString(node.Value) {
			return errorAt(node.Line, "a bare %s is not text to Salt's YAML reader: put it in quotes", node.Value)
		}
		return nil
	}
	if node.Style&yaml.TaggedStyle == 0 {
		return nil
	}
	var fits bool
	switch node.Tag {
	case "!!null", "!!bool", "!!int", "!!float", "!!timestamp", "!!str":
		fits = node.Kind == yaml.ScalarNode && (taggedText[node.Tag] == nil || taggedText[node.Tag].MatchString(node.Value))
		fits = fits && (node.Tag != "!!int" || !digitless.MatchString(node.Value))
	case "!!binary":
		fits = node.Kind == yaml.ScalarNode && isBase64(node.Value)
	case "!!python/unicode":
		fits = true
	case "!!seq":
		fits = node.Kind == yaml.SequenceNode
	case "!!map", "!!set":
		fits = node.Kind == yaml.MappingNode
	case "!!pairs", "!!omap":
		// In a state file, Salt reads !!omap as a mapping.
		fits = isListOfPairs(node) || (node.Tag == "!!omap" && node.Kind == yaml.MappingNode)
	default:
		return errorAt(node.Line, "Salt does not know the YAML tag %s: put the value in quotes", node.Tag)
	}
	if !fits {
		return errorAt(node.Line, "the value is not of the type that its tag %s names: correct it, or remove the tag", node.Tag)
	}
	return nil
}

var notBase64 = regexp.MustCompile(`[^A-Za-z0-9+/]`)

// isBase64 is as lenient as Salt 3008, which passes over other ASCII characters,
// and pads the text to a multiple of four.
func isBase64(s string) bool {
	lacking := -len(notBase64.ReplaceAllString(s, "")) & 3
	padding := strings.Count(s, "=") + -len(s)&3
	return utf8.RuneCountInString(s) == len(s) && lacking < 3 && lacking <= padding
}

func isListOfPairs(node *yaml.Node) bool {
	return node.Kind == yaml.SequenceNode && !slices.ContainsFunc(node.Content, func(item *yaml.Node) bool {
		return aliased(item).Kind != yaml.MappingNode || len(aliased(item).Content) != 2
	})
}

func validateKeys(mapping *yaml.Node) *Error {
	seen, own := map[any]int{}, map[string]bool{}
	var inherited []Pair
	for pair := range slices.Chunk(mapping.Content, 2) {
		key, line := aliased(pair[0]), pair[0].Line
		switch {
		case key.Kind != yaml.ScalarNode:
			return errorAt(line, "a list or a mapping is used as a key: put text that starts with a bracket in quotes")
		case isMerge(key):
			for _, source := range merged(pair[1]) {
				if source.Kind != yaml.MappingNode {
					return errorAt(line, "<< takes a mapping, or a list of mappings")
				}
				for _, entry := range Pairs(source) {
					inherited = append(inherited, Pair{Key: entry.Key, Line: line})
				}
			}
		default:
			identity := pythonIdentity(scalar(key))
			if seen[identity] != 0 {
				return errorAt(line, "%q is already set on line %d, and %w", key.Value, seen[identity], errRepeatedKey)
			}
			seen[identity], own[key.Value] = line, true
		}
	}
	// YAML lets the first of two merged mappings win. Salt takes their common key for a repeated one.
	once := map[string]bool{}
	for _, entry := range inherited {
		if once[entry.Key] && !own[entry.Key] {
			return errorAt(entry.Line, "<< merges %q in twice, and %w: set it in this mapping itself", entry.Key, errRepeatedKey)
		}
		once[entry.Key] = true
	}
	return nil
}

// pythonIdentity gives one value to the scalars that Python finds equal, such as 1, 1.0 and True.
func pythonIdentity(value any) any {
	switch value := value.(type) {
	case bool:
		if value {
			return int64(1)
		}
		return int64(0)
	case float64:
		if whole := int64(value); float64(whole) == value {
			return whole
		}
	}
	return value
}
