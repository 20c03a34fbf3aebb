package explain

import (
	"regexp/syntax"
	"slices"
	"strings"
)

// gram is how many leading bytes of a literal the sieve hashes.
const gram = 4

// A sieve tells in one pass over a line which of several hundred patterns can
// match it, so that most lines meet no regular expression at all. It files each
// pattern under literals of which every match must contain one.
type sieve [1 << 13][]sieveEntry

type sieveEntry struct {
	literal string
	id      int
}

func slot(s string) uint32 {
	return (uint32(s[0]) | uint32(s[1])<<8 | uint32(s[2])<<16 | uint32(s[3])<<24) * 2654435761 >> 19
}

// add files a pattern. It is false when the pattern has no literal long enough.
func (s *sieve) add(id int, pattern string) bool {
	re, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return false
	}
	literals := required(re)
	if shortest(literals) < gram {
		return false
	}
	for _, literal := range literals {
		s[slot(literal)] = append(s[slot(literal)], sieveEntry{literal, id})
	}
	return true
}

// candidates returns, in order, the ids of the patterns that may match.
func (s *sieve) candidates(line string) []int {
	var ids []int
	line = strings.ToLower(line)
	for i := 0; i+gram <= len(line); i++ {
		for _, e := range s[slot(line[i:])] {
			if strings.HasPrefix(line[i:], e.literal) && !slices.Contains(ids, e.id) {
				ids = append(ids, e.id)
			}
		}
	}
	slices.Sort(ids)
	return ids
}

// required returns lower-case literals of which any match contains one.
func required(re *syntax.Regexp) []string {
	var literals []string
	switch re.Op {
	case syntax.OpLiteral:
		literals = []string{strings.ToLower(string(re.Rune))}
	case syntax.OpCapture, syntax.OpPlus:
		literals = required(re.Sub[0])
	case syntax.OpConcat:
		for _, sub := range re.Sub {
			if other := required(sub); shortest(other) > shortest(literals) {
				literals = other
			}
		}
	case syntax.OpAlternate:
		for _, sub := range re.Sub {
			other := required(sub)
			if other == nil {
				return nil
			}
			literals = append(literals, other...)
		}
	}
	return literals
}

func shortest(literals []string) int {
	if len(literals) == 0 {
		return 0
	}
	return len(slices.MinFunc(literals, func(a, b string) int { return len(a) - len(b) }))
}
