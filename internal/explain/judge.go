package explain

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/remedy"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/text"
)

// A verdict is a finding before it is ranked among the others.
type verdict struct {
	finding.Finding
	// commands become the finding's Commands when the verdicts are folded.
	commands [][]string
	role     role
	// grave marks a fault that no healthy machine logs, even at debug level.
	grave bool
	clue  *clue
}

func fault(kind finding.Kind, subject, summary string, r remedy.Remedy) *verdict {
	f := finding.Finding{Kind: kind, Severity: finding.Error, Subject: subject, Summary: summary, Advice: r.Advice}
	return &verdict{Finding: f, commands: slices.DeleteFunc(r.Commands, func(args []string) bool { return args == nil })}
}

func advise(advice string, commands ...[]string) remedy.Remedy {
	return remedy.Remedy{Advice: advice, Commands: commands}
}

// because puts a reason before a remedy's advice.
func because(reason string, r remedy.Remedy) remedy.Remedy {
	r.Advice = reason + " " + r.Advice
	return r
}

func (v *verdict) as(r role) *verdict {
	v.role = r
	return v
}

// judges are the functions that a rule can name.
var judges = map[string]func(scene) *verdict{
	"exception":          judgeException,
	"not-loaded":         judgeNotLoaded,
	"no-pip":             judgeNoPip,
	"externally-managed": judgeExternallyManaged,
	"shared-library":     judgeSharedLibrary,
	"linker":             judgeLinker,
	"bad-interpreter":    judgeBadInterpreter,
	"no-ensurepip":       judgeNoEnsurepip,
	"index":              judgeIndex,
	"build":              judgeBuild,
	"wants-library":      judgeWantsLibrary,
	"old-release":        judgeOldRelease,
	"other-version":      judgeOtherVersion,
	"not-found":          judgeNotFound,
}

// judge gives a clue to each rule that it met, and takes the first answer.
func (f *facts) judge(c *clue) *verdict {
	s := scene{facts: f, clue: c, trace: cmp.Or(c.trace, &traceback{message: message(c.line)})}
	v := s.firstAnswer()
	if v == nil {
		return nil
	}
	s.vet(v)
	v.clue, v.Evidence = c, append(s.evidence(), v.Evidence...)
	return v
}

func (s scene) firstAnswer() *verdict {
	for _, h := range s.clue.hits {
		// What the stack shows comes before any vague wording.
		if h.rule.Role != rootCause && s.clue.trace != nil {
			if v := judgeException(s); v != nil {
				return v
			}
		}
		if v := s.apply(h); v != nil {
			return v
		}
	}
	if s.clue.trace != nil {
		return judgeException(s)
	}
	return nil
}

func (s scene) apply(h hit) *verdict {
	r := h.rule
	if (r.When != "" && !slices.ContainsFunc(strings.Fields(r.When), s.has)) || slices.ContainsFunc(strings.Fields(r.Unless), s.has) {
		return nil
	}
	s.found = maps.Clone(h.fields)
	var more []string
	for _, line := range s.clue.after {
		if r.then == nil {
			break
		}
		if _, found := match(r.then, line); found != nil {
			maps.Copy(found, s.found)
			s.found, more = found, []string{excerpt(line, "")}
			break
		}
	}
	var v *verdict
	if r.Judge == "" {
		v = fault(r.Kind, s.fill(r.Subject), s.fill(r.Summary), advise(s.fill(r.Advice), s.commands(r.Commands)...))
	} else if v = judges[r.Judge](s); v == nil {
		return nil
	}
	v.role, v.Severity, v.Evidence = max(v.role, r.Role), cmp.Or(r.Severity, v.Severity), append(more, v.Evidence...)
	if s.notes[r.Cured] > s.clue.last {
		v.dismiss("Later lines show that it recovered.")
	}
	return v
}

// dismiss keeps a finding as information only.
func (v *verdict) dismiss(why string) {
	v.Severity, v.commands, v.Advice = finding.Info, nil, why+" If it does matter: "+v.Advice
}

var unitName = regexp.MustCompile(shapes["unit"])

// value returns a field of a template. Beside those of the log, there are "etc"
// for Salt's configuration and "python" for the failing interpreter.
func (s scene) value(name string) string {
	switch name {
	case "etc":
		return salt.ConfigDir(s.family())
	case "python":
		return s.target().Interpreter()
	case "unit":
		unit := cmp.Or(s.found[name], unitName.FindString(s.clue.line), s.get("last_unit"))
		// The name of an instance, after the @, is the user's own and stays as it is.
		service, _, _ := strings.Cut(unit, "@")
		return strings.ToLower(strings.ReplaceAll(service, "_", "-")) + unit[len(service):]
	}
	return s.get(name)
}

// fill replaces each {field} or {field|default} of a template.
func (s scene) fill(template string) string {
	return field.ReplaceAllStringFunc(strings.TrimSpace(template), func(ref string) string {
		m := field.FindStringSubmatch(ref)
		return cmp.Or(s.value(m[1]), m[2])
	})
}

// commands fills in a rule's commands word by word, so that text from the log
// stays one argument. A command that lacks a field is left out.
func (s scene) commands(templates []string) [][]string {
	var commands [][]string
	for _, template := range templates {
		args, _ := shellquote.Split(template)
		complete := true
		for i, arg := range args {
			for _, ref := range field.FindAllString(arg, -1) {
				complete = complete && s.fill(ref) != ""
			}
			args[i] = s.fill(arg)
		}
		if complete {
			commands = append(commands, s.forFamily(args))
		}
	}
	return commands
}

// forFamily rewrites a command of systemd's for FreeBSD.
func (s scene) forFamily(args []string) []string {
	if s.family() != "freebsd" || args[0] == "systemctl" && args[1] == "unmask" {
		return args
	}
	unit := args[len(args)-1]
	switch args[0] {
	case "systemctl":
		if !strings.Contains(unit, "salt-") {
			return nil
		}
		if args[1] == "cat" {
			return []string{"cat", "/usr/local/etc/rc.d/" + strings.ReplaceAll(unit, "-", "_")}
		}
		return []string{"service", strings.ReplaceAll(unit, "-", "_"), args[1]}
	case "journalctl":
		return []string{"tail", "-n", "50", "/var/log/salt/" + strings.TrimPrefix(unit, "salt-")}
	case "ss":
		return []string{"sockstat", "-l"}
	}
	return args
}

// evidence quotes the clue, after the frame that is to blame.
func (s scene) evidence() []string {
	var lines []string
	if f := s.trace.blame(); f.text != "" {
		if lines = append(lines, excerpt(f.text, "")); f.source != "" {
			lines = append(lines, "    "+excerpt(f.source, ""))
		}
	}
	return append(lines, excerpt(cmp.Or(s.trace.line, s.clue.line), s.clue.matched))
}

// excerpt quotes a line. Secrets go first: a cut could leave half of one unrecognised.
func excerpt(line, matched string) string { return around(text.Safe(message(line)), matched) }

// around cuts a line down to a length that can be read, keeping the part that matched.
func around(line, matched string) string {
	const width, lead = 320, 80
	if at := strings.Index(line, matched); len(line) > width && at > lead {
		line = "…" + line[at-lead:]
	}
	if len(line) > width {
		line = line[:width] + "…"
	}
	return strings.ToValidUTF8(line, "")
}
