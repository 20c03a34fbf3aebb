package explain

import (
	"slices"

	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/logs"
	"github.com/saltup/saltup/internal/remedy"
)

// proposal is a finding that may still be changed, merged or dropped, once the other findings of the log are known.
type proposal struct {
	finding finding.Finding
	// commands are argument lists. foldRepeats turns them into the finding's Commands.
	commands [][]string
	rank     logs.Rank
	// neverHarmless marks a fault that no healthy machine logs, so it counts even at debug level.
	neverHarmless bool
	// byStructure marks a proposal of inferFromStructure.
	byStructure bool
	line        *candidateLine
}

func newProposal(kind finding.Kind, subject, summary string, r remedy.Remedy) *proposal {
	f := finding.Finding{Kind: kind, Severity: finding.Error, Subject: subject, Summary: summary, Advice: r.Advice}
	return &proposal{finding: f, commands: slices.DeleteFunc(r.Commands, func(args []string) bool { return args == nil })}
}

func advise(advice string, commands ...[]string) remedy.Remedy {
	return remedy.Remedy{Advice: advice, Commands: commands}
}

// because puts a reason before a remedy's advice.
func because(reason string, r remedy.Remedy) remedy.Remedy {
	r.Advice = reason + " " + r.Advice
	return r
}

func (p *proposal) ranked(r logs.Rank) *proposal {
	p.rank = r
	return p
}

// downgrade keeps a finding as information only, and puts the reason before its advice.
func (p *proposal) downgrade(why string) {
	p.finding.Severity, p.commands, p.finding.Advice = finding.Info, nil, why+" If it does matter: "+p.finding.Advice
}

// withholdChanges takes away the commands that change the machine, because the log does not establish that they are
// right. It puts a command in their place that decides the question on the machine itself.
func (p *proposal) withholdChanges(decides []string) *proposal {
	if !slices.ContainsFunc(p.commands, changesMachine) {
		return p
	}
	p.commands = slices.DeleteFunc(p.commands, changesMachine)
	if !slices.ContainsFunc(p.commands, func(args []string) bool { return args[0] == decides[0] }) {
		p.commands = append(p.commands, decides)
	}
	p.finding.Advice += " This log is not enough to be sure of that, so check on that machine before you change anything."
	return p
}
