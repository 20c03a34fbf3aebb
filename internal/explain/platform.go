package explain

import (
	"github.com/saltup/saltup/internal/advice"
	"github.com/saltup/saltup/internal/remedy"
	"github.com/saltup/saltup/internal/salt"
)

// platform returns what the log's machine lacks, or nil for one that the advice fits as it is.
func (lc lineContext) platform() *advice.Platform {
	switch m := lc.machine; {
	case lc.onSSHTarget():
		return advice.SSHTarget
	case m.has("windows"):
		return advice.Windows
	case m.has("macos"):
		return advice.MacOS
	case m.has("onedir"):
		return nil
	case m.family() == "freebsd":
		return advice.FreeBSD
	case m.family() == "alpine":
		return advice.Alpine
	case m.has("other-cpu"):
		return advice.OtherCPU
	}
	return nil
}

// bundle describes Salt's onedir to package remedy. Where there can be none, the remedies are told not to offer one.
func (lc lineContext) bundle() remedy.Bundle {
	b := salt.Bundle()
	if !lc.platform().HasOnedir() {
		b.Program = ""
	}
	return b
}

// fitPlatform rewrites a proposal's advice and commands for the machine that the log comes from.
func (lc lineContext) fitPlatform(p *proposal) {
	on := lc.platform()
	p.finding.Advice = on.Advice(on.WithUsualPaths(p.finding.Advice), lc.line.text)
	var commands [][]string
	for _, args := range p.commands {
		if args = on.Command(args); args != nil {
			commands = append(commands, args)
		}
	}
	p.commands = commands
}
