package sls

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/saltup/saltup/internal/saltconf"
)

// TemplateError is a file whose states are known only once Salt has rendered it.
type TemplateError struct {
	saltconf.Position
	// Renderer is "Jinja", or the name on the file's first line.
	Renderer string
	// Source is the line that shows it.
	Source string
}

func (e *TemplateError) Error() string {
	return fmt.Sprintf("%s: the file uses %s: render it with state.show_sls", e.Position, e.Renderer)
}

// untemplate returns the YAML of a file in which Jinja has nothing to compute:
// one that has only comments and raw blocks. Every line keeps its number.
func untemplate(path, source string) (string, error) {
	first, _, _ := strings.Cut(source, "\n")
	pipeline, named := strings.CutPrefix(first, "#!")
	// Salt takes "#!/…" for the line of a script, not for a list of renderers.
	if !named || strings.HasPrefix(pipeline, "/") {
		return stripJinja(path, source)
	}
	jinja := false
	for stage := range strings.SplitSeq(pipeline, "|") {
		switch name, _, _ := strings.Cut(strings.TrimSpace(stage), " "); name {
		case "jinja", "yaml_jinja", "json_jinja":
			jinja = true
		case "yaml", "json", "gpg", "nacl":
		default:
			return "", &TemplateError{saltconf.Position{Path: path, Line: 1}, "the " + name + " renderer", first}
		}
	}
	if jinja {
		return stripJinja(path, source)
	}
	return source, nil
}

var (
	jinjaStart = regexp.MustCompile(`\{[{%#]`)
	rawBlock   = regexp.MustCompile(`(?s)^(\{%[-+]?\s*raw\s*-?%\})(.*?)(\{%[-+]?\s*endraw\s*[-+]?%\})`)
	comment    = regexp.MustCompile(`(?s)^\{#.*?#\}`)
)

func stripJinja(path, source string) (string, error) {
	var out strings.Builder
	for rest := source; ; {
		at := jinjaStart.FindStringIndex(rest)
		if at == nil {
			return out.String() + rest, nil
		}
		out.WriteString(rest[:at[0]])
		rest = rest[at[0]:]
		if m := rawBlock.FindStringSubmatch(rest); m != nil {
			out.WriteString(lineEnds(m[1]) + m[2] + lineEnds(m[3]))
			rest = rest[len(m[0]):]
		} else if m := comment.FindString(rest); m != "" {
			out.WriteString(lineEnds(m))
			rest = rest[len(m):]
		} else {
			before := source[:len(source)-len(rest)]
			line, _, _ := strings.Cut(source[strings.LastIndex(before, "\n")+1:], "\n")
			position := saltconf.Position{Path: path, Line: 1 + strings.Count(before, "\n")}
			return "", &TemplateError{position, "Jinja", strings.TrimSpace(line)}
		}
	}
}

func lineEnds(s string) string { return strings.Repeat("\n", strings.Count(s, "\n")) }
