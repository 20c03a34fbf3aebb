package uses

import (
	"regexp"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/salt"
)

// line is a line of the YAML that a template would give, with a placeholder for each expression.
type line struct {
	text string
	// number is that of the line in the source on which its text starts.
	number int
	// detached marks the first line of a macro, and the first after one. Its indentation does not relate it to the lines above.
	detached bool
}

// lineWriter gathers the lines that are not blank.
type lineWriter struct {
	lines []line
	// current is the unfinished line, and number is 0 for as long as that is blank.
	current  []byte
	number   int
	detached bool
	// branches has, for each "if" or "for" that began on the current line, the length of the line at that point.
	branches []int
	// captures counts the open blocks whose text goes into a variable, and so is data and no state.
	captures int
}

// write adds text that starts on a line of the source.
func (w *lineWriter) write(text string, number int) {
	if w.captures > 0 {
		return
	}
	for part := range strings.Lines(text) {
		if w.number == 0 && strings.TrimSpace(part) != "" {
			w.number = number
		}
		part, ended := strings.CutSuffix(part, "\n")
		if w.current = append(w.current, part...); ended {
			w.endLine()
			w.current, w.branches = w.current[:0], w.branches[:0]
			number++
		}
	}
}

func (w *lineWriter) endLine() {
	if w.number != 0 {
		w.lines = append(w.lines, line{text: string(w.current), number: w.number, detached: w.detached})
		w.number, w.detached = 0, false
	}
}

func (w *lineWriter) finish() []line {
	w.endLine()
	return w.lines
}

// maxBranchingLine bounds the part of a line that is repeated for each branch, which keeps the work linear.
const maxBranchingLine = 200

// statement follows the Jinja statements that decide what becomes of the text around them.
func (w *lineWriter) statement(code tokens) {
	if code.is(0, "-") || code.is(0, "+") {
		code = code[1:]
	}
	switch last := len(w.branches) - 1; code.name(0) {
	case "if", "for":
		w.branches = append(w.branches, len(w.current))
	case "else", "elif":
		// Each branch within a line becomes a line of its own, with the same start.
		if last >= 0 && w.branches[last] <= maxBranchingLine {
			w.endLine()
			w.current = w.current[:w.branches[last]]
		}
	case "endif", "endfor":
		w.branches = w.branches[:max(last, 0)]
	case "macro", "endmacro":
		w.detached = true
	case "set":
		if !assigns(code) {
			w.captures++
		}
	case "load_yaml", "load_json", "load_text":
		w.captures++
	case "endset", "endload":
		w.captures = max(w.captures-1, 0)
	}
}

// assigns tells "set x = 1" from "set x" and "set x | indent(width=2)", which open a block.
func assigns(code tokens) bool {
	i := slices.IndexFunc(code, func(t token) bool { return !t.quoted && (t.text == "=" || t.text == "|") })
	return code.is(i, "=")
}

func plainLines(source string) []line {
	var w lineWriter
	w.write(source, 1)
	return w.finish()
}

var (
	rawStart = regexp.MustCompile(`^\{%[-+]?\s*raw\s*[-+]?%\}`)
	rawEnd   = regexp.MustCompile(`\{%[-+]?\s*endraw\s*[-+]?%\}`)
)

// jinja finds the calls in a template, and returns the text around them. Jinja runs before YAML is read,
// so an expression counts even behind YAML's "#".
func (f *Found) jinja(source string) []line {
	s, w := &scanner{rest: source, line: 1}, &lineWriter{}
	for {
		number := s.line
		w.write(s.advance(nextTag(s.rest)), number)
		if s.rest == "" {
			return w.finish()
		}
		if number = s.line; !f.jinjaTag(s, w) {
			f.stopAt(number, "a Jinja tag starts here and is never closed")
			return w.finish()
		}
	}
}

// nextTag returns where the next Jinja tag starts, or the text's length.
func nextTag(text string) int {
	for at := 0; ; at++ {
		brace := strings.IndexByte(text[at:], '{')
		if at += brace; brace < 0 || at+1 == len(text) {
			return len(text)
		}
		if strings.IndexByte("{%#", text[at+1]) >= 0 {
			return at
		}
	}
}

// jinjaTag passes one tag, or a whole raw block, and reports whether it was closed.
func (f *Found) jinjaTag(s *scanner, w *lineWriter) bool {
	if start := rawStart.FindString(s.rest); start != "" {
		s.advance(len(start))
		end, number := rawEnd.FindStringIndex(s.rest), s.line
		if end != nil {
			w.write(s.advance(end[1])[:end[0]], number)
		}
		return end != nil
	}
	opener, number := s.advance(2), s.line
	if opener == "{#" {
		comment, _, closed := strings.Cut(s.rest, "#}")
		if closed {
			s.advance(len(comment) + len("#}"))
		}
		return closed
	}
	closer := "%}"
	if opener == "{{" {
		closer = "}}"
		w.write(placeholder, number)
	}
	code, closed := s.code(closer, false)
	if closed {
		f.calls(code, salt.ExecutionLoader, true)
	}
	if opener == "{%" {
		w.statement(code)
	}
	return closed
}

// makoTag matches the start of an expression, of a block, of a comment line and of a control line.
var makoTag = regexp.MustCompile(`\$\{|</?%[a-z]*|\n[ \t]*(?:##|%)`)

// mako is jinja for a Mako template, whose code is Python.
func (f *Found) mako(source string) []line {
	s, w := &scanner{rest: source, line: 1}, &lineWriter{}
	for {
		at, number := makoTag.FindStringIndex(s.rest), s.line
		if at == nil {
			w.write(s.rest, number)
			return w.finish()
		}
		w.write(s.advance(at[0]), number)
		var code tokens
		switch opener := strings.TrimSpace(s.advance(at[1] - at[0])); opener {
		case "${":
			w.write(placeholder, s.line)
			code, _ = s.code("}", true)
		case "<%":
			code, _ = s.code("%>", true)
		case "<%doc":
			comment, _, _ := strings.Cut(s.rest, "</%doc>")
			s.advance(len(comment))
		case "%", "##":
			rest, _, _ := strings.Cut(s.rest, "\n")
			if s.advance(len(rest)); opener == "%" {
				code, _ = (&scanner{rest: rest, line: s.line}).code("", true)
			}
		default:
			s.code(">", true)
		}
		f.calls(code, salt.ExecutionLoader, true)
	}
}
