package explain

import (
	"slices"

	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/logs"
	"github.com/saltup/saltup/internal/remedy"
)

// draft is a finding that may still be changed, merged or dropped, once the other findings of the log are known.
type draft struct {
	finding finding.Finding
	// commands are argument lists. foldRepeats turns them into the finding's Commands.
	commands [][]string
	rank     logs.Rank
	// neverHarmless marks a fault that no healthy machine logs, so it counts even at debug level.
	neverHarmless bool
	line          *candidateLine
}

func newDraft(kind finding.Kind, subject, summary string, r remedy.Remedy) *draft {
	f := finding.Finding{Kind: kind, Severity: finding.Error, Subject: subject, Summary: summary, Advice: r.Advice}
	return &draft{finding: f, commands: slices.DeleteFunc(r.Commands, func(args []string) bool { return args == nil })}
}

func advise(advice string, commands ...[]string) remedy.Remedy {
	return remedy.Remedy{Advice: advice, Commands: commands}
}

// because puts a reason before a remedy's advice.
func because(reason string, r remedy.Remedy) remedy.Remedy {
	r.Advice = reason + " " + r.Advice
	return r
}

func (d *draft) ranked(r logs.Rank) *draft {
	d.rank = r
	return d
}

// downgrade keeps a finding as information only, and puts the reason before its advice.
func (d *draft) downgrade(why string) {
	d.finding.Severity, d.commands, d.finding.Advice = finding.Info, nil, why+" If it does matter: "+d.finding.Advice
}

// withholdChanges takes away the commands that change the machine, because the log does not establish that they are
// right. It puts a command in their place that decides the question on the machine itself.
func (d *draft) withholdChanges(decides []string) *draft {
	if !slices.ContainsFunc(d.commands, changesMachine) {
		return d
	}
	d.commands = slices.DeleteFunc(d.commands, changesMachine)
	if !slices.ContainsFunc(d.commands, func(args []string) bool { return args[0] == decides[0] }) {
		d.commands = append(d.commands, decides)
	}
	d.finding.Advice += " This log is not enough to be sure of that, so check on that machine before you change anything."
	return d
}
