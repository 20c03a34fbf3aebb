package uses

import "strings"

// token is a name, a string or one character of punctuation. Jinja's expressions and Python have the same three.
type token struct {
	// text is without the quotes of a string.
	text   string
	quoted bool
	// first marks the first token of a line, and column is where it starts.
	first        bool
	line, column int32
}

// tokens is a piece of code. Its methods take any index, so that a pattern can look ahead without checking the length.
type tokens []token

// is reports whether the tokens from i on are these names and punctuation.
func (t tokens) is(i int, words ...string) bool {
	for j, word := range words {
		if i+j < 0 || i+j >= len(t) || t[i+j].quoted || t[i+j].text != word {
			return false
		}
	}
	return true
}

// name returns the token at i if it is a name, and else "".
func (t tokens) name(i int) string {
	if i < 0 || i >= len(t) || t[i].quoted || !isNameByte(t[i].text[0]) {
		return ""
	}
	return t[i].text
}

// quoted returns the token at i if it is a string, and else "".
func (t tokens) quoted(i int) string {
	if i < 0 || i >= len(t) || !t[i].quoted {
		return ""
	}
	return t[i].text
}

// scanner is a position in a source text.
type scanner struct {
	rest string
	line int
}

func (s *scanner) advance(n int) string {
	passed := s.rest[:n]
	s.rest, s.line = s.rest[n:], s.line+strings.Count(passed, "\n")
	return passed
}

func pythonTokens(source string) tokens {
	code, _ := (&scanner{rest: source, line: 1}).code("", true)
	return code
}

// code reads tokens up to the closer, and passes it. A closer inside braces belongs to a dictionary.
// It reports false when the text ends first.
func (s *scanner) code(closer string, python bool) (code tokens, closed bool) {
	depth, column, first := 0, 0, true
	for s.rest != "" {
		if closer != "" && (depth <= 0 || closer[0] != '}') && strings.HasPrefix(s.rest, closer) {
			s.advance(len(closer))
			return code, true
		}
		next := token{first: first, line: int32(s.line), column: int32(column)}
		switch c := s.rest[0]; {
		case c == '\n':
			s.advance(1)
			column, first = 0, true
			continue
		case c == ' ' || c == '\t' || c == '\\':
			s.rest, column = s.rest[1:], column+1
			continue
		case c == '#' && python:
			comment, _, _ := strings.Cut(s.rest, "\n")
			s.advance(len(comment))
			continue
		case c == '"' || c == '\'':
			next.text, next.quoted = s.quotedText(python), true
		case isNameByte(c):
			next.text = s.word()
			if python && isStringPrefix(next.text) && (strings.HasPrefix(s.rest, `"`) || strings.HasPrefix(s.rest, "'")) {
				continue
			}
		case c == '{':
			next.text, depth = s.advance(1), depth+1
		case c == '}':
			next.text, depth = s.advance(1), depth-1
		default:
			next.text = s.advance(1)
		}
		code, first = append(code, next), false
	}
	return code, false
}

func isStringPrefix(word string) bool { return len(word) <= 2 && strings.Trim(word, "bfruBFRU") == "" }

func (s *scanner) word() string {
	n := 0
	for n < len(s.rest) && isNameByte(s.rest[n]) {
		n++
	}
	return s.advance(n)
}

// quotedText passes a string and returns what is between its quotes. Jinja's strings may span lines. Python's
// do so only between triple quotes.
func (s *scanner) quotedText(python bool) string {
	quote := s.rest[:1]
	if triple := strings.Repeat(quote, 3); python && strings.HasPrefix(s.rest, triple) {
		quote = triple
	}
	s.advance(len(quote))
	for n := 0; n < len(s.rest); n++ {
		switch {
		case s.rest[n] == '\\':
			n++
		case strings.HasPrefix(s.rest[n:], quote):
			return s.advance(n + len(quote))[:n]
		case s.rest[n] == '\n' && python && len(quote) == 1:
			return s.advance(n)
		}
	}
	return s.advance(len(s.rest))
}
