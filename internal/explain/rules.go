package explain

import (
	"cmp"
	"embed"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/cause"
)

//go:embed rules/*.yaml
var ruleFiles embed.FS

// role is how near a finding stands to the root of the trouble.
type role int

const (
	// A root cause is a fault in its own right.
	rootCause role = iota
	// An effect is a fault too, but a cause of its own kind explains it.
	effect
	// A symptom only shows that something is wrong: any other error explains it.
	symptom
)

func (r *role) UnmarshalText(name []byte) error {
	i := slices.Index([]string{"cause", "effect", "symptom"}, string(name))
	if i < 0 {
		return fmt.Errorf("unknown role %q", name)
	}
	*r = role(i)
	return nil
}

// A rule is an entry in rules/*.yaml. docs/explain.md describes the format.
type rule struct {
	// Match holds a pattern on each line. Then is tried on the lines that follow.
	Match, Then string
	// Note makes this a rule about the circumstances, and names what it notes.
	Note string
	// When and Unless are notes. Cured is one that, later in the log, shows recovery.
	When, Unless, Cured string
	// Judge names a function that decides, in place of the fields below.
	Judge string

	Role                     role
	Kind                     finding.Kind
	Severity                 finding.Severity
	Subject, Summary, Advice string
	Commands                 []string

	then *regexp.Regexp
}

type pattern struct {
	*regexp.Regexp
	rule *rule
	// once is true for a note that says nothing new the second time.
	once bool
}

// rulebook holds every pattern, those of causes first.
type rulebook struct {
	patterns []pattern
	sieve    sieve
	// words holds every word of the rules, in lower case. It tells whole words from halves where a line was wrapped.
	words map[string]bool
}

var patternEscape = regexp.MustCompile(`\\\w`)

func (b *rulebook) learnWords(patterns string) {
	for word := range strings.FieldsFuncSeq(strings.ToLower(patternEscape.ReplaceAllString(patterns, " ")), notLetter) {
		b.words[word] = true
	}
}

var loadRules = sync.OnceValues(func() (*rulebook, error) {
	names, _ := fs.Glob(ruleFiles, "rules/*.yaml")
	var rules []*rule
	book := &rulebook{words: map[string]bool{}}
	for _, re := range exceptionPatterns {
		book.learnWords(re.String())
	}
	for _, name := range names {
		data, _ := ruleFiles.ReadFile(name)
		book.learnWords(string(data))
		decoder := yaml.NewDecoder(strings.NewReader(string(data)))
		decoder.KnownFields(true)
		var more []*rule
		if err := decoder.Decode(&more); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		rules = append(rules, more...)
	}
	// The classifier knows the dynamic linker's messages. They come before the rules, which may be more general.
	linker := &rule{Judge: "linker", Match: strings.Join(cause.LinkerPatterns(), "\n")}
	book.learnWords(linker.Match)
	rules = slices.Insert(rules, 0, linker)
	slices.SortStableFunc(rules, func(a, b *rule) int { return cmp.Compare(a.Role, b.Role) })
	for _, r := range rules {
		if err := book.add(r); err != nil {
			return nil, err
		}
	}
	for i, p := range book.patterns {
		isCure := slices.ContainsFunc(rules, func(r *rule) bool { return r.Cured == p.rule.Note })
		book.patterns[i].once = p.rule.Note != "" && p.NumSubexp() == 0 && !isCure
	}
	return book, nil
})

func (b *rulebook) add(r *rule) (err error) {
	if r.Then != "" {
		if r.then, err = compile(r.Then); err != nil {
			return err
		}
	}
	for line := range strings.Lines(r.Match) {
		re, err := compile(line)
		if err != nil {
			return err
		}
		if !b.sieve.add(len(b.patterns), re.String()) {
			return fmt.Errorf("the pattern %q needs %d literal characters in a row", line, gram)
		}
		b.patterns = append(b.patterns, pattern{Regexp: re, rule: r})
	}
	return nil
}

var field = regexp.MustCompile(`\{([a-z_]+)(?:\|([^}]*))?\}`)

// shapes gives what a field matches, by the last word of its name. None starts
// with a dash, so that none can become an option in a command.
var shapes = map[string]string{
	"path":    `/[^\s'"(),:;]*[^\s'"(),:;.?!]`,
	"url":     `(?:https?|ftp|pkg\+https?)://[^\s'"]*[^\s'".,:;)\]]`,
	"unit":    `(?:\w[\w-]*-)?salt[-_](?:minion|master|syndic|api|proxy(?:@[\w-]+)?)`,
	"version": `\d+(?:\.\d+)*(?:rc\d+)?`,
	"number":  `\d+`,
	"text":    `\S.{0,200}`,
	"":        `\w(?:[\w.+-]*[\w+])?`,
}

func compile(line string) (*regexp.Regexp, error) {
	return regexp.Compile("(?i)" + field.ReplaceAllStringFunc(strings.TrimSpace(line), func(ref string) string {
		name := strings.Trim(ref, "{}")
		return "(?P<" + name + ">" + cmp.Or(shapes[name[strings.LastIndex(name, "_")+1:]], shapes[""]) + ")"
	}))
}

// fields are the named parts of a match.
type fields map[string]string

// match returns the text that a pattern matches in a line, and its fields.
func match(re *regexp.Regexp, line string) (string, fields) {
	at := re.FindStringSubmatchIndex(line)
	if at == nil {
		return "", nil
	}
	found := fields{}
	for i, name := range re.SubexpNames() {
		start, end := at[2*i], at[2*i+1]
		if name == "" || start == end {
			continue
		}
		if !strings.HasSuffix(name, "text") && strings.Contains(line[start:min(len(line), end+len(cutMark))], cutMark) {
			return "", nil
		}
		if strings.HasSuffix(name, "path") {
			// A pattern starts a path at a slash, and would take ./venv, or the end of "/srv/my app/venv", for /venv.
			start = strings.LastIndexAny(line[:start], " '\"`=([<>:,") + 1
		}
		if found[name] = line[start:end]; start < at[2*i] && line[start] == '-' {
			// The path must not become an option in a command.
			found[name] = "./" + found[name]
		}
	}
	return line[at[0]:at[1]], found
}
