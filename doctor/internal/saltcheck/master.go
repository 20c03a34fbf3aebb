package saltcheck

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/daemon"
	"github.com/saltup/saltup/internal/logs"
	"github.com/saltup/saltup/internal/masterping"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/saltconf"
)

// CheckMaster finds out whether each minion, proxy and syndic can reach its masters and is accepted there. It sends a
// master only the ping that needs no key, because signing in would submit one.
func (setup *Setup) CheckMaster(ctx context.Context) ([]check.Issue, error) {
	daemons := slices.DeleteFunc(setup.daemons(), func(d saltDaemon) bool { return !hasMaster(d) })
	if len(daemons) == 0 {
		return nil, check.Skip("no minion here uses a master")
	}
	// The sockets are read first, so that our own connections are not taken for a daemon's.
	for _, d := range daemons {
		setup.observe(ctx, d)
	}
	issues := make([][]check.Issue, len(daemons))
	var examining errgroup.Group
	examining.SetLimit(32)
	for i, d := range daemons {
		examining.Go(func() (err error) {
			issues[i], err = check.Guard(func() ([]check.Issue, error) { return setup.masterIssues(ctx, d) })
			return err
		})
	}
	err := examining.Wait()
	return slices.Concat(issues...), err
}

// hasMaster reports whether a daemon signs in to a master.
func hasMaster(d saltDaemon) bool {
	// A minion needs a master unless it is set to work alone. A syndic's service is often installed and never used.
	if d.role == salt.Minion {
		return !d.config.Masterless()
	}
	return salt.RoleNamed(d.role).MasterSetting != "" && d.inUse()
}

func (setup *Setup) masterIssues(ctx context.Context, d saltDaemon) ([]check.Issue, error) {
	masters, err := d.config.Masters()
	if err != nil || len(d.config.Errors) > 0 {
		return nil, check.Skip("the configuration of " + d.name + " cannot be read")
	}
	seen := setup.observe(ctx, d)
	// With one of these faults the daemon cannot sign in, and what it logs about its master misleads. The report shows
	// each once, although its own check finds it too.
	var own []check.Issue
	if !seen.SignedIn() {
		own = slices.Concat(setup.badLinkSettings(ctx, d), setup.keyFaults(ctx, d))
	}
	if len(masters) == 0 && len(own) > 0 {
		return own, nil
	} else if len(masters) == 0 {
		return setup.withoutMaster(ctx, d), nil
	}
	links := setup.probeMasters(ctx, d, masters)
	issues, sound := setup.linkIssues(ctx, links)
	var signIn []check.Issue
	switch {
	case len(own) > 0:
		signIn = own
	case seen.SignedIn():
		signIn = setup.keyWithdrawn(ctx, links)
	case len(sound) > 0:
		signIn = setup.signInIssues(ctx, d, sound[0].Host, &sound[0])
	default:
		signIn = setup.signInIssues(ctx, d, masters[0].Host, nil)
	}
	if len(signIn) > 0 && signIn[0].Severity != finding.Info {
		issues = slices.DeleteFunc(issues, func(issue check.Issue) bool { return issue.Severity == finding.Info })
	}
	// A refusal comes first, because it would remain once the master could be reached again.
	if len(signIn) > 0 && signIn[0].Severity == finding.Error {
		return append(signIn, issues...), nil
	}
	return append(issues, signIn...), nil
}

func (setup *Setup) probeMasters(ctx context.Context, d saltDaemon, masters []saltconf.Master) []masterLink {
	links := make([]masterLink, len(masters))
	var probing sync.WaitGroup
	for i, master := range masters {
		probing.Go(func() { links[i] = setup.probeMaster(ctx, d, master) })
	}
	probing.Wait()
	return links
}

// linkIssues reports the faulty links of one daemon, and returns those on which it could sign in.
func (setup *Setup) linkIssues(ctx context.Context, links []masterLink) (issues []check.Issue, sound []masterLink) {
	d, seen := links[0].d, links[0].seen
	for _, link := range links {
		found, faulty := link.fault()
		if faulty && link.guessesPublishPort() && !setup.waitsForPublisher(ctx, d) {
			found.Severity = finding.Info
			found.Summary = fmt.Sprintf("The master %s answers, but not on port %d, which is its publish port unless it announces another",
				link.Host, link.PublishPort)
			faulty = !seen.SignedIn()
		}
		// A release that saltup does not know may speak a later protocol than the ping did.
		newest := salt.LooseVersion(salt.NewestTabledRelease).Line
		if link.request.State == masterping.Refused && setup.installedRelease(ctx).Line > newest {
			faulty = false
		}
		if faulty {
			issues = append(issues, found)
		}
		if !faulty || (found.Severity == finding.Info && link.request.State != masterping.Unreachable) {
			sound = append(sound, link)
		}
	}
	// The daemon still works if it is signed in to a sound master, or to one that its settings no longer name.
	isSubscribed := func(l masterLink) bool { return l.subscribed }
	works := slices.ContainsFunc(sound, isSubscribed) || (seen.SignedIn() && !slices.ContainsFunc(links, isSubscribed))
	for i, found := range issues {
		switch {
		case found.Severity == finding.Error && (works || !d.inUse()):
			issues[i].Severity = finding.Warning
		case found.Severity == finding.Warning && !works && len(sound) == 0 && d.inUse() && setup.wasAccepted(d):
			issues[i].Severity = finding.Error
			issues[i].Evidence = append(found.Evidence, d.name+" has been signed in to a master before")
		}
	}
	return issues, sound
}

// waitsForPublisher reports whether a daemon has been told its master's publish port, and does not get through to it.
// Until it is accepted, nobody knows which port that is.
func (setup *Setup) waitsForPublisher(ctx context.Context, d saltDaemon) bool {
	seen := setup.observe(ctx, d)
	_, fatal := seen.Fatal()
	if last := setup.lastSignIn(ctx, d); seen.SignedIn() || fatal || last.state == logs.KeyPending || last.refused() {
		return false
	}
	if seen.Stage != daemon.SigningIn || !setup.wasAccepted(d) || !d.isYoung() {
		return d.status.Running && !d.isYoung() && seen.Stage != daemon.Started
	}
	// It may have been caught between signing in and subscribing.
	select {
	case <-ctx.Done():
	case <-time.After(masterTimeout):
	}
	again := daemon.Observe(ctx, setup.host, setup.init, d.unit, d.status)
	return !again.SignedIn() && len(again.Requests) > 0
}

// wasAccepted reports whether a master has ever accepted the daemon. It then stores the master's key, and saves its
// schedule, which a user other than root can see.
func (setup *Setup) wasAccepted(d saltDaemon) bool {
	_, err := setup.host.Stat(masterKeyFile(d))
	return err == nil || (errors.Is(err, fs.ErrPermission) && setup.host.Exists(filepath.Join(d.config.Dir, "minion.d", "_schedule.conf")))
}

// installedRelease returns the zero value if it is unknown. It may have to wait for Python, so healthy daemons avoid it.
func (setup *Setup) installedRelease(ctx context.Context) salt.Version {
	if !setup.program.HasPython() {
		return salt.Version{}
	}
	return versionOf(setup.program.Probed(ctx))
}

// withoutMaster examines a daemon whose configuration names no master. It neither looks up nor contacts "salt", the
// name that Salt falls back to, because nobody has said that this is the machine's master.
func (setup *Setup) withoutMaster(ctx context.Context, d saltDaemon) []check.Issue {
	if setup.observe(ctx, d).SignedIn() {
		return nil
	}
	// A function or sdb may choose the master as the daemon starts.
	key := d.config.MasterKey()
	if issues := setup.signInIssues(ctx, d, cmp.Or(d.config.String(key), "salt"), nil); len(issues) > 0 || len(d.config.Strings(key)) > 0 {
		return issues
	}
	found := finding.Finding{
		Kind: finding.MasterConnection, Severity: finding.Info, Subject: key,
		Summary: fmt.Sprintf(`No master is configured, so %s looks for a host named "salt"`, d.name),
		Advice: fmt.Sprintf("Set `%s: HOST` in a file in %s/minion.d and restart the daemon, or set `file_client: "+
			"local` to work without a master. saltup has not contacted that default name.",
			key, d.config.Dir),
	}
	if d.role == salt.Syndic {
		found.Summary = "No master is configured for " + d.name
		found.Advice = "Set `syndic_master: HOST` in a file in " + d.config.Dir + "/master.d and restart the daemon."
	}
	if d.inUse() {
		found.Severity = finding.Warning
	}
	if d.status.Running && !d.isYoung() && setup.wasAccepted(d) {
		found.Severity, found.Summary = finding.Error, found.Summary+". It has had a master before, and is not signed in now"
	}
	return []check.Issue{{Finding: found}}
}
