package logs

import (
	"cmp"
	"regexp/syntax"
	"slices"
	"strings"
)

// gram is how many leading bytes of a literal the sieve hashes.
const gram = 4

// A sieve tells in one pass over a line which of several hundred patterns can match it, so that most lines meet no
// regular expression at all. For each pattern it stores some strings, and a line can match only if it contains one of
// them.
type sieve [1 << 13][]sieveEntry

type sieveEntry struct {
	literal string
	id      int
}

func slot(s string) uint32 {
	return (uint32(s[0]) | uint32(s[1])<<8 | uint32(s[2])<<16 | uint32(s[3])<<24) * 2654435761 >> 19
}

// add files a pattern under its id. It returns false when the pattern has no literal that is long enough.
func (s *sieve) add(id int, re *syntax.Regexp) bool {
	literals := required(re)
	if shortest(literals) < gram {
		return false
	}
	for _, literal := range literals {
		s[slot(literal)] = append(s[slot(literal)], sieveEntry{literal, id})
	}
	return true
}

// mayMatch returns, in order, the ids of the patterns that may match.
func (s *sieve) mayMatch(line string) []int {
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

// maxSpellings bounds how many literals one stretch of a pattern is spelled out into.
const maxSpellings = 64

// required returns some literals, in lower case, such that every match of the expression contains one of them.
func required(re *syntax.Regexp) []string {
	if all := spellings(re); all != nil {
		return all
	}
	switch re.Op {
	case syntax.OpCapture, syntax.OpPlus:
		return required(re.Sub[0])
	case syntax.OpConcat:
		return requiredAfter([]string{""}, re.Sub)
	case syntax.OpAlternate:
		return union(re.Sub, required)
	}
	return nil
}

// requiredAfter does what required does, for a sequence of expressions that follows one of the prefixes.
// The parser factors "No module|No package" into "No " and a choice, so the
// prefix must be carried into each branch.
func requiredAfter(prefixes []string, sequence []*syntax.Regexp) []string {
	if len(sequence) == 0 {
		return prefixes
	}
	head, rest := sequence[0], sequence[1:]
	if longer := product(prefixes, spellings(head)); longer != nil {
		return best(prefixes, requiredAfter(longer, rest))
	}
	within := required(head)
	switch head.Op {
	case syntax.OpConcat, syntax.OpCapture:
		within = requiredAfter(prefixes, head.Sub)
	case syntax.OpAlternate:
		within = union(head.Sub, func(branch *syntax.Regexp) []string { return requiredAfter(prefixes, []*syntax.Regexp{branch}) })
	}
	return best(prefixes, within, required(head), requiredAfter([]string{""}, rest))
}

// spellings returns every string that an expression matches, or nil when there are too many.
func spellings(re *syntax.Regexp) []string {
	switch re.Op {
	case syntax.OpLiteral:
		return []string{strings.ToLower(string(re.Rune))}
	case syntax.OpEmptyMatch, syntax.OpWordBoundary, syntax.OpBeginText, syntax.OpEndText:
		return []string{""}
	case syntax.OpCharClass:
		var all []string
		for pair := range slices.Chunk(re.Rune, 2) {
			for r := pair[0]; r <= pair[1]; r++ {
				if all = append(all, strings.ToLower(string(r))); len(all) > 6 {
					return nil
				}
			}
		}
		return all
	case syntax.OpQuest:
		if all := spellings(re.Sub[0]); all != nil {
			return append(all, "")
		}
	case syntax.OpAlternate:
		return union(re.Sub, spellings)
	case syntax.OpCapture, syntax.OpConcat:
		all := []string{""}
		for _, sub := range re.Sub {
			all = product(all, spellings(sub))
		}
		return all
	}
	return nil
}

func union(branches []*syntax.Regexp, literals func(*syntax.Regexp) []string) []string {
	var all []string
	for _, branch := range branches {
		more := literals(branch)
		if more == nil {
			return nil
		}
		all = append(all, more...)
	}
	return all
}

func product(heads, tails []string) []string {
	if len(heads)*len(tails) > maxSpellings {
		return nil
	}
	var all []string
	for _, head := range heads {
		for _, tail := range tails {
			all = append(all, head+tail)
		}
	}
	return all
}

// best chooses the set of literals that lets the fewest lines through. Long literals are rare in a log, so it prefers
// them. Among sets whose literals are all long enough, it prefers the smallest.
func best(sets ...[]string) []string {
	const enough = 12
	return slices.MaxFunc(sets, func(a, b []string) int {
		return cmp.Or(min(shortest(a), enough)-min(shortest(b), enough), len(b)-len(a))
	})
}

func shortest(literals []string) int {
	if len(literals) == 0 {
		return 0
	}
	return len(slices.MinFunc(literals, func(a, b string) int { return len(a) - len(b) }))
}
