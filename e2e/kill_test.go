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
		{method: "onedir", job: "upgrade", lines: 14},
		{method: "package", job: "install", lines: 34},
		{method: "onedir", job: "repair", lines: 13},
		{method: "onedir", job: "install", lines: 15},
		{method: "package", job: "upgrade", lines: 34},
		{method: "package", job: "repair", lines: 16},
		{method: "venv", job: "install", lines: 24},
		{method: "venv", job: "upgrade", lines: 24},
	}
	for i, s := range all[:min(kills, len(all))] {
		s.random = rand.New(rand.NewPCG(uint64(seed), uint64(i)))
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
		victim := startInBackground(t, s.root, command...)
		victim.await(t, "[1/")
		for range line {
			victim.nextLine()
		}
		time.Sleep(delay)
		victim.signal(syscall.SIGKILL, children)
		result := victim.wait()
		if killed = result.Exit != 0; !killed {
			t.Skip("the job ended first")
		}
		t.Cleanup(func() {
			if t.Failed() {
				t.Logf("the killed run: %s", result)
			}
		})
		if result.Exit > 0 && result.Exit != 128+int(syscall.SIGKILL) {
			t.Fatal("the job failed by itself")
		}
		if s.job == "upgrade" && s.method != "package" {
			if got := s.root.Must(t, "salt-call", "--version"); !strings.Contains(got, previous) && !strings.Contains(got, s.version) {
				t.Errorf("neither the old Salt nor the new one: %s", got)
			}
		}
		s.root.Must(t, command...)
		s.wantConverged(t)
	})
	return killed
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
	switch s.job {
	case "install":
		s.boot(t)
	case "upgrade":
		s.version = map[string]string{lab.Older: lab.Latest, lab.Latest: lab.Older}[previous]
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
