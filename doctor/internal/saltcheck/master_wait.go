package saltcheck

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/daemon"
	"github.com/saltup/saltup/internal/logs"
	"github.com/saltup/saltup/internal/masterping"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/text"
)

// unexplainedWait examines a running daemon that has not signed in, although its master can be reached and has not
// said anything about its key.
func (setup *Setup) unexplainedWait(ctx context.Context, link masterLink, last signIn) []check.Issue {
	d, seen := link.d, link.seen
	_, fatal := seen.Fatal()
	overdue := !d.isYoung() && !link.localIsStarting()
	if last.state == logs.SignInRefused || ((fatal || overdue) && setup.speaksOldProtocol(ctx)) {
		// The master logs a warning for a ping that it refuses, as it does for each of this daemon's attempts.
		old := link.target(link.RequestPort)
		old.Protocol = masterping.CurrentProtocol - 1
		if (setup.installedRelease(ctx).IsZero() || setup.speaksOldProtocol(ctx)) && masterping.Ping(ctx, old).State == masterping.Refused {
			return []check.Issue{{Finding: refusedProtocol(link, old.Protocol)}}
		}
	}
	if _, hangs := setup.hangsAsItStarts(ctx, d); fatal || hangs || len(frozenProcesses(setup.host, seen)) > 0 {
		// Other checks report these.
		return nil
	}
	id := cmp.Or(d.config.ID(), "ID")
	found := check.Issue{Symptom: true, Finding: finding.Finding{
		Kind: finding.MasterConnection, Severity: finding.Error, Subject: link.Host,
		Evidence: []string{portEvidence(link.RequestPort, link.request)},
	}}
	switch failed := last.state == logs.SignInFailed || last.state == logs.SignInRefused; {
	case failed && !link.localIsStarting():
		found.Finding = loggedFault(d, last.record, "cannot sign in to the master "+link.Host)
		found.Kind, found.Subject = cmp.Or(ownKind(last.record), finding.MasterConnection), link.Host
	case !overdue && isMute(link.request):
		// The master has been reported as unconfirmed, or as still starting.
		return nil
	case !overdue:
		found.Severity, found.Evidence = finding.Info, nil
		found.Summary = fmt.Sprintf("The master %s answers, but %s has not signed in yet", link.Host, d.name)
		found.Advice = "That takes some seconds after a start. If it lasts, look for " + id +
			" in `salt-key -L` on the master, and read the master's log."
	default:
		found.Summary = fmt.Sprintf("%s is not signed in, %s after its start, although the master %s answers",
			d.name, seen.Age().Round(time.Second), link.Host)
		found.Advice = "Nothing here says that its key is pending. If the master has only just come back, look again in a minute. " +
			"Otherwise look for " + id + " in `salt-key -L` on the master, read the master's log and check its max_minions, " +
			"or stop the daemon and run `" + debugCommand(d) + "`."
		if record, ok := lastException(seen.Log); ok {
			found.Summary += ". Its last exception is " + record.Message
			found.Evidence = append(found.Evidence, record.Line)
		}
		if !setup.canReadLog(d) && len(seen.Lines) == 0 {
			found.Severity, found.Advice = finding.Warning, "Its key may be pending. Run the doctor as root, who can read its log."
		}
	}
	return []check.Issue{found}
}

func (setup *Setup) speaksOldProtocol(ctx context.Context) bool {
	release := setup.installedRelease(ctx)
	return !release.IsZero() && !salt.SpeaksProtocol3(release)
}

// hangsAsItStarts finds a minion that is still loading its grains after a minute. Salt logs nothing while it waits for
// one, and the doctor must not call a grain itself, so the finding names the site's own grains as the suspects.
func (setup *Setup) hangsAsItStarts(ctx context.Context, d saltDaemon) (check.Issue, bool) {
	seen := setup.observe(ctx, d)
	_, fatal := seen.Fatal()
	if d.role != salt.Minion || seen.Stage != daemon.Started || d.isYoung() || fatal || hasTitle(seen, "MinionProcessManager") {
		return check.Issue{}, false
	}
	grains, commands := setup.siteGrains(d), startedCommands(seen)
	// Where Salt cannot set its title, a masterless minion that has started looks like one that has not.
	if !hasTitle(seen, "MainProcess") && (len(grains)+len(commands) == 0 || d.config.Masterless()) {
		return check.Issue{}, false
	}
	found := check.Issue{Symptom: true, Finding: finding.Finding{
		Kind: finding.Service, Severity: finding.Error, Subject: d.name,
		Summary: fmt.Sprintf("%s has not finished loading its grains, %s after its start", d.name, seen.Age().Round(time.Second)),
		Advice: "Salt's own grains wait for DNS, for programs such as dmidecode, and for mounts. " +
			"`salt-call --local -l trace grains.items` hangs in the same place, and its last line names the grain.",
	}}
	for _, command := range commands {
		found.Evidence = append(found.Evidence, fmt.Sprintf("It waits for the command %.200s", command))
	}
	if grains = setup.likeliestGrains(grains, commands); len(grains) > 0 {
		found.Summary += ": most likely a function in " + text.List(grains, "or") + " does not return"
		found.Advice = "A grain must not wait without a time limit. Mend the file in the state tree's _grains too, if it comes from " +
			"there. This minion cannot sync while it hangs, so mend or move aside its copy here, and restart it. " + found.Advice
	}
	return found, true
}

// siteGrains returns the files of grains that are not Salt's own.
func (setup *Setup) siteGrains(d saltDaemon) (files []string) {
	plugins, _ := setup.siteFiles(d.config)
	for _, plugin := range plugins {
		dir := filepath.Dir(plugin.name)
		if strings.TrimPrefix(filepath.Base(dir), "_") == "grains" || slices.Contains(d.config.Strings("grains_dirs"), dir) {
			files = append(files, plugin.name)
		}
	}
	return files
}

// startedCommands returns the command lines of the programs that a daemon has started.
func startedCommands(seen daemon.Observation) (commands []string) {
	for _, process := range seen.Processes {
		if process.Title != "" && !isSaltProcess(seen, process) {
			commands = append(commands, process.Title)
		}
	}
	return commands
}

// likeliestGrains keeps the files that mention a program which the minion waits for, if any does.
func (setup *Setup) likeliestGrains(files, commands []string) []string {
	mentioning := slices.DeleteFunc(slices.Clone(files), func(file string) bool {
		source := setup.host.ReadText(file)
		return !slices.ContainsFunc(commands, func(command string) bool {
			program := filepath.Base(strings.Fields(command)[0])
			return len(program) > len("sh") && strings.Contains(source, program)
		})
	})
	if len(mentioning) > 0 {
		return mentioning
	}
	return files
}
