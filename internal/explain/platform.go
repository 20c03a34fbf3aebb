package explain

import (
	"regexp"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/remedy"
	"github.com/saltup/saltup/internal/salt"
)

// platform says what one kind of machine lacks. Rules and inferences write their advice for Linux with glibc and
// systemd, and fitPlatform is the one place that adapts it.
type platform struct {
	// instead puts the platform's own way in the place of a phrase of advice. It holds pairs, as for strings.NewReplacer.
	instead []string
	// command translates a command into the platform's own. It may be nil.
	command func(args []string) []string
	// lacks matches what the platform does not have. A command or a clause of advice that still names it is left out.
	lacks *regexp.Regexp
}

const (
	systemdWords = `systemctl|journalctl|systemd`
	linuxWords   = systemdWords + `|apt|apt-get|apt-cache|dpkg|dnf|yum|pacman|findmnt|namei|ausearch|ss|ldconfig|SELinux|ReadWritePaths`
	onedirWords  = `onedirs?|salt-pip|relenv`
	// doctorWords matches the mentions of saltup as a command to run.
	doctorWords = `the doctor|saltup (?:doctor|install|bootstrap|detect|waits|adds|goes)`
)

func anyWord(alternatives ...string) *regexp.Regexp {
	return regexp.MustCompile(`(?i)\b(?:` + strings.Join(alternatives, "|") + `)\b`)
}

var venvForOnedir = []string{
	"--method onedir", "--method venv", "A onedir brings a Python that fits", "A venv can be made from a Python that fits",
}

var (
	freeBSD = platform{
		instead: slices.Concat(venvForOnedir, []string{
			"with sudo, or as root", "as root", "with sudo", "as root", "which sudo and cron leave", "which cron leaves",
			"/usr/local/bin, /opt/saltstack/salt or a venv", "/usr/local/bin or a venv", " (salt-pip in a onedir)", "",
			"systemctl restart salt-minion", "service salt_minion restart", "the service's unit", "rc.conf",
			"/etc/salt", "/usr/local/etc/salt",
			"/usr/local/etc/salt", "/usr/local/etc/salt",
			"`saltup install` writes the unit", "`saltup install` sets the service up",
			"On a new machine that is usually unattended-upgrades or cloud-init. ", "",
			", and apt does with `-o DPkg::Lock::Timeout=600`", "",
		}),
		command: freeBSDCommand,
		lacks:   anyWord(linuxWords, onedirWords, "sudo", "opt/saltstack"),
	}
	alpine = platform{instead: venvForOnedir, command: venvCommand, lacks: anyWord(systemdWords, "a onedir", "salt-pip")}
	// Salt builds its onedirs and packages for x86_64 and arm64 only.
	otherCPU = platform{instead: venvForOnedir, command: venvCommand, lacks: anyWord("a onedir", "salt-pip")}
	// saltup itself does not run on these two.
	macOS   = platform{lacks: anyWord(linuxWords, doctorWords, "ldd", "getent")}
	windows = platform{
		instead: []string{"with sudo, or as root", "as an administrator", "with sudo", "as an administrator"},
		lacks:   anyWord(linuxWords, doctorWords, "sudo|ldd|getent|grep|pgrep|ls|mv|cat|uname"),
	}
	// The target of salt-ssh has no Salt of its own, so there is nothing for the doctor or for salt-pip to work on.
	sshTarget = platform{lacks: anyWord(doctorWords, "salt-pip")}
)

// platform returns what the log's machine lacks, or nil for one that the advice fits as it is.
func (lc lineContext) platform() *platform {
	switch m := lc.machine; {
	case lc.onSSHTarget():
		return &sshTarget
	case m.has("windows"):
		return &windows
	case m.has("macos"):
		return &macOS
	case m.has("onedir"):
		return nil
	case m.family() == "freebsd":
		return &freeBSD
	case m.family() == "alpine":
		return &alpine
	case m.has("other-cpu"):
		return &otherCPU
	}
	return nil
}

// bundle describes Salt's onedir to package remedy. Where there can be none, the remedies are told not to offer one.
func (lc lineContext) bundle() remedy.Bundle {
	b := salt.Bundle()
	if on := lc.platform(); on == &freeBSD || on == &alpine || on == &otherCPU {
		b.Program = ""
	}
	return b
}

// fitPlatform rewrites a proposal's advice and commands for the machine that the log comes from.
func (lc lineContext) fitPlatform(p *proposal) {
	on := lc.platform()
	if on == nil {
		return
	}
	// What the log's own line names is there, whatever the rest of the log suggests.
	lacking := func(s string) bool {
		return slices.ContainsFunc(on.lacks.FindAllString(s, -1), func(word string) bool { return !strings.Contains(lc.line.text, word) })
	}
	if advice := withoutClauses(strings.NewReplacer(on.instead...).Replace(p.finding.Advice), lacking); advice != "" {
		p.finding.Advice = advice
	} else {
		p.finding.Advice = "saltup knows no remedy for this on that platform."
	}
	var commands [][]string
	for _, args := range p.commands {
		if on.command != nil {
			args = on.command(slices.Clone(args))
		}
		if !on.lacks.MatchString(strings.Join(slices.DeleteFunc(slices.Clone(args), isPath), " ")) {
			commands = append(commands, args)
		}
	}
	p.commands = commands
}

func isPath(arg string) bool { return strings.HasPrefix(arg, "/") }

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

func venvCommand(args []string) []string {
	if i := slices.Index(args, salt.Onedir); i > 0 && args[0] == "saltup" {
		args[i] = salt.Venv
	}
	return args
}

func freeBSDCommand(args []string) []string {
	last := args[len(args)-1]
	service := strings.ReplaceAll(last, "-", "_")
	switch isSalt := strings.HasPrefix(last, "salt-"); {
	case args[0] == "systemctl" && isSalt && args[1] == "cat":
		return []string{"cat", "/usr/local/etc/rc.d/" + service}
	case args[0] == "systemctl" && isSalt && args[1] != "unmask":
		return []string{"service", service, args[1]}
	case args[0] == "journalctl" && isSalt:
		return []string{"tail", "-n", "50", "/var/log/salt/" + strings.TrimPrefix(last, "salt-")}
	case args[0] == "ss":
		return []string{"sockstat", "-l"}
	case args[0] == "namei":
		return []string{"ls", "-ld", last}
	case args[0] == "findmnt":
		return []string{"mount"}
	case args[0] == "pgrep":
		// FreeBSD's -a means something else, and its -l with -f prints the whole command line.
		return []string{"pgrep", "-lf", last[strings.LastIndex(last, "|")+1:]}
	}
	return venvCommand(args)
}
