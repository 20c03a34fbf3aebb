package e2e

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/saltup/saltup/internal/lab"
)

const (
	usersConfig = "/etc/salt/minion"
	usersEdit   = "# Mine.\nlog_level: info\n"
)

// A killSeries kills one job over and over, and after each kill runs it again.
type killSeries struct {
	method, job string
	// other is the method that a change of method goes to next.
	other string
	// lines is about how many lines of progress the job prints.
	lines int

	random  *rand.Rand
	root    *lab.Root
	version string
	key     string
}

// TestKills kills saltup at seeded random moments. SALTUP_KILLS sets how often,
// and SALTUP_KILL_SEED the seed.
func TestKills(t *testing.T) {
	t.Parallel()
	kills, seed := numberSetting(t, "SALTUP_KILLS", 4), numberSetting(t, "SALTUP_KILL_SEED", 1)
	all := []*killSeries{
		{method: "onedir", job: "detached upgrade", lines: 14},
		{method: "package", job: "change of method", lines: 40},
		{method: "onedir", job: "repair", lines: 13},
		{method: "package", job: "rollback", lines: 18},
		{method: "onedir", job: "upgrade", lines: 14},
		{method: "package", job: "install", lines: 34},
		{method: "onedir", job: "install", lines: 15},
		{method: "package", job: "upgrade", lines: 38},
		{method: "package", job: "detached upgrade", lines: 38},
		{method: "onedir", job: "rollback", lines: 9},
		{method: "venv", job: "change of method", lines: 30},
		{method: "package", job: "repair", lines: 16},
		{method: "venv", job: "install", lines: 24},
		{method: "venv", job: "upgrade", lines: 24},
	}
	for i, s := range all[:min(kills, len(all))] {
		s.random = rand.New(rand.NewPCG(uint64(seed), uint64(i)))
		s.other = "onedir"
		t.Run(s.method+" "+s.job, func(t *testing.T) {
			t.Parallel()
			for left := (kills - i + len(all) - 1) / len(all); left > 0 && !t.Failed(); {
				if s.round(t) {
					left--
				} else if s.root == nil {
					t.Skip("the lab cannot run here")
				}
			}
		})
	}
}

func numberSetting(t *testing.T, name string, otherwise int) int {
	n, err := strconv.Atoi(cmp.Or(os.Getenv(name), strconv.Itoa(otherwise)))
	if err != nil || n < 1 {
		t.Fatalf("%s must be a positive number", name)
	}
	return n
}

// round reports whether the kill came before the job's end.
func (s *killSeries) round(series *testing.T) (killed bool) {
	if s.root == nil && s.job != "install" {
		s.boot(series)
		s.root.Must(series, s.install()...)
	}
	// A step that takes a millisecond gets as many kills as the download does.
	line, delay := s.random.IntN(s.lines), time.Duration(1e5*math.Pow(3000, s.random.Float64()))
	// What saltup started may die with it, as when a whole session is killed, or go on.
	children := s.random.IntN(2) == 0
	series.Run(fmt.Sprintf("%s after line %d, children %t", delay.Round(10*time.Microsecond), line, children), func(t *testing.T) {
		command, previous := s.prepare(t)
		kill := s.killCommand
		if s.job == "detached upgrade" {
			kill = s.killWorker
		}
		if killed = kill(t, command, moment{line, delay, children}); !killed {
			t.Skip("the job ended first")
		}
		after := statusOf(t, s.root)
		t.Cleanup(func() {
			if t.Failed() && len(after.Runs) > 0 {
				t.Logf("the killed run: %s", s.root.Read(t, after.Runs[0].Log))
			}
		})
		// A run that is killed in its last moments has already stored its result.
		if result := after.Runs[0].Result; result != "killed" && result != "done" {
			t.Errorf("status says that the run is %s", result)
		}
		if (strings.HasSuffix(s.job, "upgrade") || s.job == "rollback") && s.method != "package" {
			if got := s.root.Must(t, "salt-call", "--version"); !strings.Contains(got, previous) && !strings.Contains(got, s.version) {
				t.Errorf("neither the old Salt nor the new one: %s", got)
			}
		}
		s.runAgain(t, command, after)
		s.wantConverged(t)
		if strings.HasSuffix(s.job, "upgrade") && statusOf(t, s.root).Previous != previous {
			t.Errorf("a rollback would not return to %s: %+v", previous, statusOf(t, s.root))
		}
	})
	return killed
}

// A moment is when to kill a job: some time after a line of its progress. children has what it started killed too.
type moment struct {
	line     int
	delay    time.Duration
	children bool
}

// killCommand reports whether the kill came before the command's end.
func (s *killSeries) killCommand(t *testing.T, command []string, at moment) bool {
	victim := startInBackground(t, s.root, command...)
	victim.await(t, "[1/")
	for range at.line {
		victim.nextLine()
	}
	time.Sleep(at.delay)
	victim.signal(syscall.SIGKILL, at.children)
	result := victim.wait()
	if result.Exit > 0 && result.Exit != 128+int(syscall.SIGKILL) {
		t.Fatalf("the job failed by itself: %s", result)
	}
	return result.Exit != 0
}

// killWorker is killCommand for a command that detaches. It follows the run's log.
func (s *killSeries) killWorker(t *testing.T, command []string, at moment) bool {
	var started struct{ Log string }
	s.root.Run(t, append(command, "--json")...).Want(t, 0, `"detached": true`).JSON(t, &started)
	worker := strings.TrimSpace(s.root.Read(t, "/var/lib/saltup/lock"))
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		_, progress, _ := strings.Cut(s.root.Read(t, started.Log), "[1/")
		if strings.Count(progress, "\n") > at.line || strings.Contains(progress, "\n\n") {
			break
		}
	}
	time.Sleep(at.delay)
	kill := "kill -KILL " + worker
	if at.children {
		kill = "systemctl kill --signal KILL 'saltup-*.scope'"
	}
	s.root.Run(t, "sh", "-c", kill)
	result := awaitRun(t, s.root, "").Runs[0].Result
	if result != "killed" && result != "done" {
		t.Fatalf("the job failed by itself:\n%s", s.root.Read(t, started.Log))
	}
	return result == "killed"
}

// runAgain gives the same command as the one that was killed.
func (s *killSeries) runAgain(t *testing.T, command []string, killed status) {
	result := s.root.Run(t, command...)
	if s.job == "rollback" && strings.Contains(result.Stderr, "nothing to return to") {
		return // The killed run had finished its work.
	}
	if result.Want(t, 0); s.job == "detached upgrade" {
		if run := awaitRun(t, s.root, killed.Runs[0].Log).Runs[0]; run.Result != "done" {
			t.Fatalf("the second run is %s:\n%s", run.Result, s.root.Read(t, run.Log))
		}
	}
}

func (s *killSeries) install() []string {
	return installCommand(s.version, "--method", s.method, "--master", "127.0.0.1", "--id", "web1", "--index-url", lab.Index)
}

// boot starts a machine on which a user already has a key and an edit.
func (s *killSeries) boot(t *testing.T) {
	s.root, s.version = lab.Start(t, lab.Options{}), lab.Older
	s.root.Write(t, usersConfig, usersEdit)
	s.root.Sh(t, "umask 077; mkdir -p /etc/salt/pki/minion; cd /etc/salt/pki/minion; "+makeKeys("minion"))
	s.key = s.root.Read(t, minionKey)
	for _, address := range []string{"127.0.0.1:4505", "127.0.0.1:4506"} {
		master, err := s.root.Listen(address)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { master.Close() })
	}
}

// prepare gives the job something to do, and returns its command and the version before it.
func (s *killSeries) prepare(t *testing.T) (command []string, previous string) {
	previous = s.version
	otherVersion := map[string]string{lab.Older: lab.Latest, lab.Latest: lab.Older}[previous]
	switch s.job {
	case "install":
		s.boot(t)
	case "upgrade":
		s.version = otherVersion
	case "detached upgrade":
		s.version = otherVersion
		return append(s.install(), "--detach"), previous
	case "rollback":
		s.root.Must(t, append(installCommand(otherVersion), "--method", s.method)...)
		return []string{"saltup", "rollback", "--yes", "--settle", "0"}, otherVersion
	case "change of method":
		s.method, s.other = s.other, s.method
	case "repair":
		s.root.Must(t, "rm", "-r", onedirSite+"/tornado")
		return []string{"saltup", "doctor", "--fix", "--yes"}, previous
	}
	return s.install(), previous
}

func (s *killSeries) wantConverged(t *testing.T) {
	r := s.root
	wantServing(t, r, s.version)
	if r.Read(t, minionKey) != s.key || r.Read(t, usersConfig) != usersEdit {
		t.Error("the user's key or edit is lost")
	}
	wantTidy(t, r, "/")
	wantDpkgFinished(t, r)
	// This also imports Salt, and holds every file and service to the request.
	if again := saltup(t, r, 0, s.install()[1:]...); again.Changed {
		t.Errorf("work was left over: %s", again)
	}
}
