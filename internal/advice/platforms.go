package advice

import (
	"regexp"
	"slices"
	"strings"

	"github.com/saltup/saltup/detect"
	"github.com/saltup/saltup/internal/salt"
)

const (
	systemdWords = `systemctl|journalctl|systemd|timedatectl`
	linuxWords   = systemdWords + `|apt|apt-get|apt-cache|dpkg|dnf|yum|pacman|findmnt|namei|ausearch|ss|ldconfig|SELinux|ReadWritePaths`
	onedirWords  = `onedirs?|salt-pip|relenv`
	// doctorWords matches the mentions of saltup as a command to run.
	doctorWords = `the doctor|saltup (?:doctor|install|bootstrap|detect|waits|adds|goes)`
)

func anyWord(alternatives ...string) *regexp.Regexp {
	return regexp.MustCompile(`(?i)\b(?:` + strings.Join(alternatives, "|") + `)\b`)
}

var venvForOnedir = []string{
	"Request.Method onedir or Request.Method venv", "Request.Method venv", "--method onedir or --method venv", "--method venv",
	"use Request.Method onedir", "use Request.Method venv", "Use Request.Method onedir", "Use Request.Method venv",
	"use --method onedir", "use --method venv", "Use --method onedir", "Use --method venv",
	"install --method onedir", "install --method venv", "A onedir brings a Python that fits", "A venv can be made from a Python that fits",
}

const setClock = "timedatectl set-ntp true"

// The platforms.
var (
	FreeBSD = &Platform{
		instead: slices.Concat(venvForOnedir, []string{
			"with sudo, or as root", "as root", "with sudo", "as root", "which sudo and cron leave", "which cron leaves",
			"a shell, sudo, cron", "a shell, cron", setClock, "ntpd -gq, or service ntpd onestart",
			"/usr/local/bin, /opt/saltstack/salt or a venv", "/usr/local/bin or a venv", " (salt-pip in a onedir)", "",
			"systemctl restart salt-minion", "service salt_minion restart", "the service's unit", "rc.conf",
			"`saltup install` writes the unit", "`saltup install` sets the service up",
			"RuntimeDirectory= in a systemd unit makes one every time", "start_precmd in rc.conf.d can make one every time",
			"install ca-certificates", "install ca_root_nss",
			"On a new machine that is usually unattended-upgrades or cloud-init. ", "",
			", and apt does with `-o DPkg::Lock::Timeout=600`", "",
		}),
		usualPaths: []string{"/etc/salt", "/usr/local/etc/salt", "/usr/local/etc/salt", "/usr/local/etc/salt"},
		command:    freeBSDCommand,
		lacks:      anyWord(linuxWords, onedirWords, "sudo", "opt/saltstack/salt"),
	}
	// Alpine also stands for the other distributions on musl.
	Alpine = &Platform{
		instead: append([]string{" (" + setClock + ")", ""}, venvForOnedir...), command: venvCommand,
		lacks: anyWord(systemdWords, "a onedir", "salt-pip"),
	}
	// OtherCPU is Linux on a CPU other than x86_64 and arm64, the only two for which Salt builds onedirs and packages.
	OtherCPU = &Platform{instead: venvForOnedir, command: venvCommand, lacks: anyWord("a onedir", "salt-pip")}
	// withoutSystemd is Linux under another init system.
	withoutSystemd = &Platform{instead: []string{" (" + setClock + ")", ""}, lacks: anyWord(systemdWords)}

	// saltup itself does not run on MacOS and Windows, but it explains their logs.
	MacOS   = &Platform{lacks: anyWord(linuxWords, doctorWords, "ldd", "getent")}
	Windows = &Platform{
		instead: []string{"with sudo, or as root", "as an administrator", "with sudo", "as an administrator"},
		lacks:   anyWord(linuxWords, doctorWords, "sudo|ldd|getent|grep|pgrep|ls|mv|cat|uname"),
	}
	// SSHTarget is the target of salt-ssh. It has no Salt of its own, so there is nothing for the doctor or salt-pip to work on.
	SSHTarget = &Platform{lacks: anyWord(doctorWords, "salt-pip")}
)

// For returns the platform of a machine that saltup runs on, or nil for one that the advice fits as it is.
func For(machine detect.Platform) *Platform {
	switch {
	case machine.OS == "freebsd":
		return FreeBSD
	case machine.Libc == "musl" && machine.Init != "systemd":
		return Alpine
	case machine.Method == salt.Venv:
		return OtherCPU
	case machine.Init == "openrc":
		return withoutSystemd
	}
	return nil
}

// HasOnedir reports whether Salt's onedir can run on the platform.
func (p *Platform) HasOnedir() bool { return p != FreeBSD && p != Alpine && p != OtherCPU }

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
