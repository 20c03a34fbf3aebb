package scenarios

import (
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/saltup/saltup/internal/lab"
	"github.com/saltup/saltup/internal/salt"
)

//go:embed words.sh
var words string

const (
	// ping is the usual proof that Salt works.
	ping = "job web1 test.ping"
	// patience bounds every wait. It is only used up when a test fails.
	patience = 2 * time.Minute

	// Salt's own timers would have each scenario wait for half a minute.
	minionTimers = `acceptance_wait_time: 1
auth_timeout: 4
auth_tries: 1
random_reauth_delay: 1
recon_default: 200
recon_max: 500
recon_randomize: False
enable_fqdns_grains: False
`
	masterTimers = "gather_job_timeout: 1\nloop_interval: 5\nworker_threads: 1\n"
)

// A layout says how Salt is installed. Scenarios with the same layout share machines.
type layout struct {
	format lab.Format // a onedir if empty
	// apart puts the master in a root of its own, where the minion's doctor cannot see it.
	apart bool
	// oldMaster and oldMinion install a release that speaks only protocol 2 for that role.
	oldMaster, oldMinion bool
	// bare installs nothing: the scenario does.
	bare bool
}

var (
	onDebs  = layout{format: lab.Deb}
	onRPMs  = layout{format: lab.RPM}
	onTwo   = layout{apart: true}
	onEmpty = layout{bare: true}
)

func (l layout) saltFormat() lab.Format {
	if l.format == "" {
		return lab.Onedir
	}
	return l.format
}

// speaksProtocol3 is true from the releases that mended the sign-in in June 2025.
func speaksProtocol3(release string) bool {
	v := salt.LooseVersion(release)
	return v.Compare(salt.LooseVersion("3007.4")) >= 0 || v.Line == 3006 && v.Compare(salt.LooseVersion("3006.12")) >= 0
}

// A subject is the release of a Salt that a run of the scenarios is about.
type subject struct {
	salt    lab.Salt
	release string
}

// other returns the newest release in a format that fits, other than the subject's own, or "".
func (s subject) other(format lab.Format, fits func(release string) bool) string {
	for _, release := range s.salt.Releases(format) {
		if release != s.release && fits(release) {
			return release
		}
	}
	return ""
}

func (s subject) oldRelease() string {
	return s.other(lab.Onedir, func(release string) bool { return !speaksProtocol3(release) })
}

// lacks says what keeps a layout from being installed, or returns "".
func (s subject) lacks(l layout) string {
	switch {
	case !slices.Contains(s.salt.Releases(l.saltFormat()), s.release):
		return fmt.Sprintf("there is no %s of %s", l.saltFormat(), s.release)
	case (l.oldMaster || l.oldMinion) && s.oldRelease() == "":
		return "there is no onedir of a release that speaks only protocol 2, such as 3007.1"
	}
	return ""
}

// A machine is a master and the minion web1, in one root or in two on one loopback.
type machine struct {
	subject
	layout
	master, minion *lab.Root
}

// boot starts a machine's roots. The caller closes it, even after an error.
func (m *machine) boot() (err error) {
	opts := lab.Options{Salt: m.salt, Flavour: m.saltFormat().Flavour()}
	if m.master, err = lab.Boot(opts); err != nil {
		return err
	}
	if m.minion = m.master; m.apart {
		opts.Beside = m.master
		m.minion, err = lab.Boot(opts)
	}
	return err
}

func (m *machine) close() (err error) {
	for _, r := range slices.Backward(m.roots()) {
		err = errors.Join(err, r.Close())
	}
	return err
}

// roots lists the master's root first.
func (m *machine) roots() []*lab.Root {
	return slices.DeleteFunc(slices.Compact([]*lab.Root{m.master, m.minion}), func(r *lab.Root) bool { return r == nil })
}

func (m *machine) rolesOf(r *lab.Root) string {
	switch {
	case !m.apart:
		return "master,minion"
	case r == m.master:
		return "master"
	}
	return "minion"
}

// mismatched is true where the two releases cannot work together, so that there is no health to return to.
func (m *machine) mismatched() bool { return m.oldMaster != m.oldMinion }

// install leaves a minion that answers its master.
func (m *machine) install(t *testing.T) {
	t.Helper()
	m.minion.Write(t, "/etc/salt/minion.d/10-timers.conf", minionTimers)
	m.master.Write(t, "/etc/salt/master.d/10-timers.conf", masterTimers)
	if m.bare {
		return
	}
	for _, r := range m.roots() {
		release := m.release
		if r == m.master && m.oldMaster || r == m.minion && m.oldMinion {
			release = m.oldRelease()
		}
		args := []string{
			"saltup", "install", release, "--method", m.saltFormat().Method(), "--role", m.rolesOf(r),
			"--repo", lab.Repo, "--settle", "0", "--yes",
		}
		if r == m.minion {
			args = append(args, "--master", "127.0.0.1", "--id", "web1")
		}
		r.Must(t, args...)
	}
	if m.mismatched() {
		return
	}
	m.must(t, m.master, "accept web1")
	m.awaitSuccess(t, m.master, ping)
	for _, r := range m.roots() {
		m.must(t, r, "remember_health")
	}
}

// restore undoes a scenario, and proves that the minion answers again.
func (m *machine) restore(t *testing.T) {
	t.Helper()
	m.must(t, m.minion, "halt minion")
	for _, r := range m.roots() {
		m.must(t, r, "restore $(echo "+m.rolesOf(r)+" | tr , ' ')")
	}
	m.awaitSuccess(t, m.master, ping)
}

// run runs a script that may use words.sh, and that stops at its first failure.
func (m *machine) run(t *testing.T, r *lab.Root, script string) lab.Result {
	t.Helper()
	result := r.Run(t, "env", "words="+words, "release="+m.release, "other_release="+m.otherPackage(), "repo="+lab.Repo,
		"sh", "-ec", "eval \"$words\"; unset words\n"+script)
	result.Args = []string{script}
	return result
}

func (m *machine) must(t *testing.T, r *lab.Root, script string) {
	t.Helper()
	if script != "" {
		m.run(t, r, script).Want(t, 0)
	}
}

// otherPackage returns a second release in the machine's format, or "".
func (m *machine) otherPackage() string { return m.other(m.saltFormat(), speaksProtocol3) }

// settle waits until the daemons have got as far as they will by themselves.
func (m *machine) settle() {
	for _, r := range m.roots() {
		r.AwaitIdle(patience / 4)
	}
}

// triesUntilSuccess repeats a script until it succeeds or the time is up, and returns its last result.
func (m *machine) triesUntilSuccess(t *testing.T, r *lab.Root, script string, limit time.Duration) (lab.Result, bool) {
	t.Helper()
	for deadline := time.Now().Add(limit); ; {
		m.settle()
		if result := m.run(t, r, script); result.Exit == 0 || time.Now().After(deadline) {
			return result, result.Exit == 0
		}
	}
}

// awaitSuccess fails the test unless a script comes to succeed.
func (m *machine) awaitSuccess(t *testing.T, r *lab.Root, script string) {
	t.Helper()
	if result, ok := m.triesUntilSuccess(t, r, script, patience); !ok {
		t.Fatalf("Salt does not work: %s\n%s", result, lastLines(m.said(t), 60))
	}
}

// said returns all that Salt's daemons have logged.
func (m *machine) said(t *testing.T) (all string) {
	t.Helper()
	for _, r := range m.roots() {
		all += m.run(t, r, "daemons_said").Stdout
	}
	return all
}
