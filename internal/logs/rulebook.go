package logs

import (
	"bytes"
	"cmp"
	"embed"
	"fmt"
	"io/fs"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/saltup/saltup/internal/cause"
)

//go:embed rules/*.yaml
var ruleFiles embed.FS

// pattern is one line of a rule's Match.
type pattern struct {
	rule *Rule
	// regexp compiles the pattern when it is first needed. Most patterns never are, because the sieve rules them out.
	regexp func() *regexp.Regexp
	// once is true for a note that says nothing new the second time.
	once bool
}

// Rulebook holds every rule, in the order of their ranks. It is safe for concurrent use.
type Rulebook struct {
	rules    []*Rule
	patterns []pattern
	sieve    sieve
	source   string
}

// Builtin returns the rules in rules/*.yaml, which it loads at the first call. They are a part of the program, so a
// mistake in one is a panic, as it is with regexp.MustCompile, and fails every test of this package.
var Builtin = sync.OnceValue(func() *Rulebook {
	book, err := load(ruleFiles)
	if err != nil {
		panic(err)
	}
	return book
})

func load(files fs.FS) (*Rulebook, error) {
	// The dynamic linker's messages come from package cause. They stand first, because other rules may be more general.
	linker := &Rule{Infer: "linker", Match: strings.Join(cause.LinkerPatterns(), "\n")}
	book := &Rulebook{rules: []*Rule{linker}, source: linker.Match}
	names, _ := fs.Glob(files, "rules/*.yaml")
	for _, name := range names {
		data, _ := fs.ReadFile(files, name)
		decoder := yaml.NewDecoder(bytes.NewReader(data))
		decoder.KnownFields(true)
		var rules []*Rule
		if err := decoder.Decode(&rules); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		book.rules, book.source = append(book.rules, rules...), book.source+"\n"+string(data)
	}
	slices.SortStableFunc(book.rules, func(a, b *Rule) int { return cmp.Compare(a.Rank, b.Rank) })
	for _, r := range book.rules {
		if err := cmp.Or(r.check(book.rules), book.add(r)); err != nil {
			return nil, fmt.Errorf("the rule for %q: %w", r.Match, err)
		}
	}
	return book, nil
}

func (b *Rulebook) add(r *Rule) (err error) {
	if r.Then != "" {
		if r.then, err = regexp.Compile(expand(r.Then)); err != nil {
			return err
		}
	}
	timeMatters := r.Cause != cause.Unknown || slices.ContainsFunc(b.rules, func(other *Rule) bool { return other.Cured == r.Note })
	for line := range strings.Lines(r.Match) {
		expression := expand(line)
		// The sieve works in lower case anyway, and parsing is several times faster when case need not be folded.
		parsed, err := syntax.Parse(strings.ReplaceAll(expression, "(?i)", ""), syntax.Perl)
		if err != nil {
			return err
		}
		if !b.sieve.add(len(b.patterns), parsed) {
			return fmt.Errorf("each alternative of a pattern needs %d literal characters in a row", gram)
		}
		b.patterns = append(b.patterns, pattern{
			rule: r, once: r.Note != "" && parsed.MaxCap() == 0 && !timeMatters,
			regexp: sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) }),
		})
	}
	return nil
}

// Rules returns every rule. The caller must not change them.
func (b *Rulebook) Rules() []*Rule { return b.rules }

// Source returns the text of all the rules. A reader of wrapped logs learns from it which words are whole.
func (b *Rulebook) Source() string { return b.source }

// PatternsFor returns the patterns that may match a line. A reader of wrapped logs uses them to see whether two rows
// make one message.
func (b *Rulebook) PatternsFor(line string) []*regexp.Regexp {
	patterns := append(cause.Patterns(), frameLine)
	for _, id := range b.sieve.mayMatch(line) {
		patterns = append(patterns, b.patterns[id].regexp())
	}
	return patterns
}
