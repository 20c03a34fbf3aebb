// Package advice fits what saltup advises to the platform that it is meant for. The doctor, the installers and the rules
// of explain all write their advice for Linux with glibc and systemd, and this is the one place that adapts it.
package advice

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/text"
)

// Platform says what one kind of machine lacks. A nil Platform lacks nothing, and its methods change nothing.
type Platform struct {
	// instead puts the platform's own way in the place of a phrase of advice. It holds pairs, as for strings.NewReplacer.
	instead []string
	// usualPaths has such pairs for the paths that a writer can only assume. A path that was seen on a machine stays.
	usualPaths []string
	// command translates a command into the platform's own. It may be nil.
	command func(args []string) []string
	// lacks matches what the platform does not have. A command or a clause of advice that still names it is left out.
	lacks *regexp.Regexp
}

// Message rewords an error or a warning. It leaves nothing out, because a message may quote a program's output.
func (p *Platform) Message(message string) string {
	if p == nil {
		return message
	}
	return strings.NewReplacer(p.instead...).Replace(message)
}

// Advice rewords a finding's advice, and leaves out the clauses that name what the platform lacks. What the evidence
// names is there, whatever the platform.
func (p *Platform) Advice(advice, evidence string) string {
	if p == nil || advice == "" {
		return advice
	}
	lacking := func(s string) bool {
		return slices.ContainsFunc(p.lacks.FindAllString(s, -1), func(word string) bool { return !strings.Contains(evidence, word) })
	}
	if advice = p.Message(advice); !lacking(advice) {
		return advice
	}
	return cmp.Or(withoutClauses(advice, lacking), "saltup knows no remedy for this on that platform.")
}

// WithUsualPaths puts the platform's own places into advice that was written without a look at the machine.
func (p *Platform) WithUsualPaths(advice string) string {
	if p == nil {
		return advice
	}
	return strings.NewReplacer(p.usualPaths...).Replace(advice)
}

// Command returns the platform's own form of a command, or nil if it has none.
func (p *Platform) Command(args []string) []string {
	if p == nil {
		return args
	}
	args = p.translated(args)
	isPath := func(arg string) bool { return strings.HasPrefix(arg, "/") }
	if p.lacks.MatchString(strings.Join(slices.DeleteFunc(slices.Clone(args), isPath), " ")) {
		return nil
	}
	return args
}

func (p *Platform) translated(args []string) []string {
	if p.command == nil {
		return args
	}
	return p.command(slices.Clone(args))
}

// Finding fits a finding that was made on the machine itself. The arguments of its commands were seen there, so only
// a command whose program is lacking is left out.
func (p *Platform) Finding(f finding.Finding) finding.Finding {
	if p == nil {
		return f
	}
	evidence := strings.Join(append([]string{f.Subject, f.Summary}, f.Evidence...), "\n")
	commands := make([]string, 0, len(f.Commands))
	for _, line := range f.Commands {
		args, err := shellquote.Split(line)
		if err != nil || len(args) == 0 {
			commands = append(commands, line)
			continue
		}
		switch own := p.translated(args); {
		case p.lacks.FindString(own[0]) == own[0] && !strings.Contains(evidence, own[0]):
		case slices.Equal(own, args):
			commands = append(commands, line)
		default:
			commands = append(commands, text.Command(own...))
		}
	}
	f.Advice, f.Commands = p.Advice(f.Advice, evidence), commands
	return f
}

// AsRoot returns a command as a user who is not root should type it.
func (p *Platform) AsRoot(h *host.Host, args ...string) string {
	switch {
	case p == nil || p == OtherCPU || h.LookPath("sudo") != "":
		return text.Command(append([]string{"sudo"}, args...)...)
	case h.LookPath("doas") != "":
		return text.Command(append([]string{"doas"}, args...)...)
	}
	// FreeBSD's su would take a -c before the user's name for a login class.
	return text.Command("su", "root", "-c", text.Command(args...))
}

// withoutClauses drops the sentences of a text that pass a test. In a sentence of several clauses, it drops only those.
func withoutClauses(advice string, unwanted func(string) bool) string {
	const list = "Likely causes, in order: "
	var sentences []string
	for sentence := range strings.SplitSeq(strings.TrimSuffix(advice, "."), ". ") {
		rest, isList := strings.CutPrefix(sentence, list)
		clauses := strings.Split(rest, "; ")
		if !isList && unwanted(clauses[0]) {
			// The later clauses depend on the first.
			continue
		}
		if clauses = slices.DeleteFunc(clauses, unwanted); len(clauses) > 0 {
			sentences = append(sentences, sentence[:len(sentence)-len(rest)]+strings.Join(clauses, "; ")+".")
		}
	}
	return strings.Join(sentences, " ")
}
