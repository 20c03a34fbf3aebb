package saltconf

import (
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Salt reads YAML with libyaml 0.2.5. Our library descends from an older libyaml,
// and refuses three forms that Salt takes: the escape "\/", a "?" in a bare word
// between brackets, and a "%YAML 1.2" line. So a file that it refuses is read once
// more, with a character of private use standing in for each of the first two.
const (
	escapedSlash = "\U000F0001"
	questionMark = "\U000F0002"
)

var (
	// A "?" that follows these, or starts a line, may be YAML's sign for a key.
	innerQuestionMarks = regexp.MustCompile(`(?:[^\s\[{,?]|[^\s\[{,?:-][ \t]+)\?+`)
	versionDirective   = regexp.MustCompile(`(?m)^(%YAML[ \t]+1\.)2\b`)
	// The pair of backslashes comes first, so that the second of them escapes nothing.
	hideEscapedSlashes = strings.NewReplacer(`\\`, `\\`, `\/`, escapedSlash)
	restoreQuoted      = strings.NewReplacer(escapedSlash, "/", questionMark, "?")
	restoreUnquoted    = strings.NewReplacer(escapedSlash, `\/`, questionMark, "?")
)

// withStandIns rewrites what only the newer libyaml takes. Every line keeps its number.
func withStandIns(source string) string {
	source = innerQuestionMarks.ReplaceAllStringFunc(hideEscapedSlashes.Replace(source), func(found string) string {
		return strings.ReplaceAll(found, "?", questionMark)
	})
	if header, _, found := strings.Cut(source, "\n---"); found {
		source = versionDirective.ReplaceAllString(header, "${1}1") + source[len(header):]
	}
	return source
}

// restoreStandIns gives the values that were read from withStandIns their own characters back.
func restoreStandIns(node *yaml.Node) {
	if node.Style&yaml.DoubleQuotedStyle != 0 {
		node.Value = restoreQuoted.Replace(node.Value)
	} else {
		node.Value = restoreUnquoted.Replace(node.Value)
	}
	for _, child := range node.Content {
		restoreStandIns(child)
	}
}

// isBare reports whether a node is a scalar with no quotes and no tag.
func isBare(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.Style == 0 }

// decodeAsSalt is decode with the verdicts of Salt's libyaml. With an error, it
// returns a text with the same lines in which locate can find the fault.
func decodeAsSalt(source string) (documents []*yaml.Node, faulty string, err error) {
	// Files that were joined have a byte order mark inside, which libyaml counts as indentation.
	source = strings.ReplaceAll(source, "\n\ufeff", "\n ")
	if documents, err = decode(source); err != nil {
		source = withStandIns(source)
		if documents, err = decode(source); err != nil {
			return nil, source, err
		}
		for _, document := range documents {
			restoreStandIns(document)
		}
	}
	// Only our library has the escape "\'". Outside double quotes, the added letter is only text.
	if marked := strings.NewReplacer(`\\`, `\\`, `\'`, `\q'`).Replace(source); marked != source {
		if _, err := decode(marked); err != nil {
			return nil, marked, err
		}
	}
	// Our library overlooks a line that starts with a tab when it stands among comments.
	if tabBeforeNothing.MatchString(source) {
		bare := commentLine.ReplaceAllString(source, "$1")
		if _, err := decode(bare); err != nil && tabProblem.MatchString(err.Error()) {
			return nil, bare, err
		}
	}
	return documents, "", nil
}

var (
	tabBeforeNothing = regexp.MustCompile(`(?m)^ *\t[ \t]*(?:#|$)`)
	tabProblem       = regexp.MustCompile(`cannot start any token|found a tab`)
	commentLine      = regexp.MustCompile(`(?m)^([ \t]*)#.*`)
)

// checkWriting refuses what the library takes and libyaml does not. It sees each
// node once, where it is written. anchors holds the line of each anchor so far.
func checkWriting(node *yaml.Node, inBrackets bool, anchors map[string]int) *Error {
	if node.Anchor != "" && node.Kind != yaml.AliasNode {
		if line, repeated := anchors[node.Anchor]; repeated {
			return errorAt(node.Line, "the anchor &%s is already set on line %d, and Salt refuses a repeated anchor", node.Anchor, line)
		}
		anchors[node.Anchor] = node.Line
	}
	inBrackets = inBrackets || node.Style&yaml.FlowStyle != 0
	for i, child := range node.Content {
		if inBrackets && hasMisplacedColon(node, i) {
			return errorAt(child.Line, "not valid YAML: between brackets, a colon needs a space after it, or quotes around its text")
		}
		if fault := checkWriting(child, inBrackets, anchors); fault != nil {
			return fault
		}
	}
	return nil
}

// hasMisplacedColon reports whether an unquoted item of a collection in brackets
// has a colon just before a "?", a comma or a bracket, as in [fe80::] and {a:}.
func hasMisplacedColon(collection *yaml.Node, i int) bool {
	item := collection.Content[i]
	if item.Kind != yaml.ScalarNode || item.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0 {
		return false
	}
	beforeValue := false
	if collection.Kind == yaml.MappingNode && i%2 == 0 {
		value := collection.Content[i+1]
		beforeValue = !isBare(value) || value.Value != ""
	}
	return strings.Contains(item.Value, ":?") || (strings.HasSuffix(item.Value, ":") && !beforeValue)
}
