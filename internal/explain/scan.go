package explain

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/cause"
	"github.com/saltup/saltup/internal/remedy"
	"github.com/saltup/saltup/internal/salt"
)

// These limits are what keeps memory flat, however long the log.
const (
	// Of the different lines that meet one rule, the first few are kept unseen,
	// since a later line may give them meaning. Then only those that already
	// give a finding, one for each.
	keptUnseen, keptAtMost = 8, 32
	// lookahead is how many lines after a clue are kept with it.
	lookahead = 5
)

// A clue is a line that may show a fault. It is judged when the log has ended,
// because a bug report gives its versions after its error.
type clue struct {
	line string
	// matched is the part of the line that made it a clue.
	matched string
	hits    []hit
	// trace is set when the line is that of an exception.
	trace *traceback
	// debug is true when Salt logged it at debug level or below.
	debug bool
	// before holds the fields that had been noted by then; after, the next lines.
	before fields
	after  []string
	// first and last are line numbers.
	first, last, count int
}

// stopsSalt reports whether the clue shows that Salt's core does not import, so that salt-pip cannot run either.
func (c *clue) stopsSalt() bool {
	if c.trace == nil {
		said := cause.Of(cause.Exception{Message: c.line}, cause.Context{Pairs: salt.KnownPairs(salt.Version{})})
		needed := said.Module == "salt" || salt.EverNeeds(remedy.ByModule(said.Module).Module)
		return (said.Kind == cause.KnownBadPair && !said.Pair.OnUse) || (said.LacksModule() && needed)
	}
	_, importing := c.trace.lastIn(func(f frame) bool { return f.pkg == "salt" && f.function == "<module>" })
	_, optional := c.trace.lastIn(func(f frame) bool { return f.function == "_load_module" || pluginPath.MatchString(f.path) })
	return (importing && !optional) || (c.trace.inLauncher() && slices.Contains(salt.Launchers(), c.trace.launcher().program))
}

type hit struct {
	rule   *rule
	fields fields
}

type clueGroup struct {
	rule  *rule
	debug bool
}

type clueKey struct {
	clueGroup
	text string
}

// scanner takes a log line by line, and keeps its facts and its clues.
type scanner struct {
	book   *rulebook
	facts  *facts
	stack  stackReader
	clues  []*clue
	byKey  map[clueKey]*clue
	groups map[clueGroup]int
	// open are the clues that still collect the lines after them.
	open     []*clue
	previous string
	number   int
}

func newScanner(book *rulebook) *scanner {
	return &scanner{book: book, facts: newFacts(), byKey: map[clueKey]*clue{}, groups: map[clueGroup]int{}}
}

func (s *scanner) line(line string) {
	for _, part := range splitFrames(line) {
		s.number++
		s.scan(part)
		s.previous = part
	}
}

var namesOnly = regexp.MustCompile(`^(?:import|from \S+ import|except) `)

func (s *scanner) scan(line string) {
	s.open = slices.DeleteFunc(s.open, func(c *clue) bool {
		c.after = append(c.after, line)
		return len(c.after) == lookahead
	})
	trace, isFrame := s.stack.read(line, s.previous)
	if isFrame {
		s.facts.noteFrame(s.stack.last().place, s.number)
		return
	}
	// Code that only names an exception or a module reports no fault.
	code := s.stack.gap == 1 && len(s.stack.open.frames) > 0 && namesOnly.MatchString(s.stack.last().source)
	c := clue{line: line, trace: trace, first: s.number, last: s.number, count: 1}
	for _, id := range s.book.sieve.candidates(line) {
		p := s.book.patterns[id]
		if (p.once && s.facts.has(p.rule.Note)) || (code && p.rule.Note == "") {
			continue
		}
		matched, found := match(p.Regexp, line)
		switch {
		case found == nil:
		case p.rule.Note != "":
			// A listing can have several on one line.
			for rest := line; found != nil; matched, found = match(p.Regexp, rest) {
				s.facts.note(p.rule.Note, found, s.number)
				if _, rest, _ = strings.Cut(rest, matched); len(found) == 0 {
					break
				}
			}
		default:
			if c.hits = append(c.hits, hit{p.rule, found}); c.matched == "" {
				c.matched = matched
			}
		}
	}
	if len(c.hits) > 0 || trace != nil {
		s.keep(c)
	}
}

// volatile is what differs between repeats of one message: process ids,
// addresses in memory, the names of temporary files.
var volatile = regexp.MustCompile(`0x[0-9a-f]+|\d{5,}|/tmp/\S+`)

func (s *scanner) keep(c clue) {
	var key clueKey
	if len(c.hits) > 0 {
		key.rule = c.hits[0].rule
	}
	tagged, debug := level(c.line)
	if c.trace != nil {
		key.text = c.trace.message + c.trace.frames[len(c.trace.frames)-1].path
		debug = debug || (!tagged && c.trace.debug)
	} else {
		key.text = around(message(c.line), c.matched)
	}
	c.debug, key.debug, key.text = debug, debug, volatile.ReplaceAllString(key.text, "")
	if !debug && c.stopsSalt() {
		s.facts.notes["salt-broken"] = s.number
	}
	c.before = s.facts.fields
	if s.byKey[key] == nil && s.groups[key.clueGroup] >= keptUnseen {
		v := s.facts.judge(&c)
		if v == nil {
			return
		}
		key.text = string(v.Kind) + ":" + v.Subject
	}
	if old := s.byKey[key]; old != nil {
		old.last, old.count = c.last, old.count+1
	} else if s.groups[key.clueGroup] < keptAtMost {
		c.before = maps.Clone(c.before)
		s.groups[key.clueGroup]++
		s.byKey[key] = &c
		s.clues, s.open = append(s.clues, &c), append(s.open, &c)
	}
}

// finish returns the clues. Salt logs an exception's message alone as well as
// under its traceback, and only the second is worth judging.
func (s *scanner) finish() []*clue {
	return slices.DeleteFunc(slices.Clone(s.clues), func(c *clue) bool {
		i := slices.IndexFunc(s.clues, func(full *clue) bool {
			return c.trace == nil && full.trace != nil && len(full.trace.message) > 12 && strings.Contains(c.line, full.trace.message)
		})
		if i >= 0 {
			s.clues[i].debug = s.clues[i].debug && c.debug
		}
		return i >= 0
	})
}
