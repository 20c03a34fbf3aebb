package e2e

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/saltup/saltup/internal/lab"
)

// setting returns an option as the installed Salt reads it.
func setting(t *testing.T, r *lab.Root, key string) any {
	t.Helper()
	var answer struct{ Local any }
	r.Run(t, "salt-call", "--local", "--out", "json", "config.get", key).Want(t, 0).JSON(t, &answer)
	return answer.Local
}

func TestInstallMinion(t *testing.T) {
	t.Parallel()
	for _, method := range []string{"onedir", "package"} {
		t.Run(method, func(t *testing.T) {
			t.Parallel()
			r := lab.Start(t, lab.Options{})
			args := []string{"--method", method, "--master", "127.0.0.1", "--id", "web1"}

			first := install(t, r, args...)
			if !first.Changed || first.Method != method || first.Version != lab.Latest {
				t.Fatalf("want a change to %s by %s from %s", lab.Latest, method, first)
			}
			pid := wantRunning(t, r, "salt-minion")
			wantVersion(t, r, lab.Latest)
			if master, id := setting(t, r, "master"), setting(t, r, "id"); master != "127.0.0.1" || id != "web1" {
				t.Errorf("Salt reads master %v and id %v", master, id)
			}

			t.Run("a master out of reach is only a warning", func(t *testing.T) {
				if f := first.find(t, "master-connection", ""); f.Severity != "warning" {
					t.Errorf("severity is %s", f.Severity)
				}
			})

			t.Run("a second run changes nothing", func(t *testing.T) {
				const edit = "# Mine.\nlog_level: info\n"
				r.Write(t, "/etc/salt/minion", edit)
				r.Mirror.Requests()
				if second := install(t, r, args...); second.Changed {
					t.Errorf("want no change from %s", second)
				}
				if got := r.Mirror.Downloads(); len(got) > 0 {
					t.Errorf("it downloaded %q", got)
				}
				if got := r.PID(t, "salt-minion"); got != pid {
					t.Errorf("the minion's PID went from %d to %d", pid, got)
				}
				if got := r.Read(t, "/etc/salt/minion"); got != edit {
					t.Errorf("the user's file became %q", got)
				}
			})

			t.Run("an exact release that is there needs no repository", func(t *testing.T) {
				install(t, r, lab.Latest)
				r.Mirror.Requests()
				if again, asked := install(t, r, lab.Latest), r.Mirror.Requests(); again.Changed || len(asked) > 0 {
					t.Errorf("it asked for %q: %s", asked, again)
				}
			})

			t.Run("a new role leaves the minion alone", func(t *testing.T) {
				install(t, r, "--role", "master")
				wantRunning(t, r, "salt-master")
				if got := wantRunning(t, r, "salt-minion"); got != pid {
					t.Errorf("the minion's PID went from %d to %d", pid, got)
				}
			})

			t.Run("the doctor raises no false alarm", func(t *testing.T) {
				// Nobody has accepted the minion's key, and the doctor is right to say so.
				if got := saltup(t, r, 0, "doctor").problems("master-connection"); len(got) > 0 {
					t.Errorf("got %+v", got)
				}
			})

			t.Run("a new id stays text and restarts only the minion", func(t *testing.T) {
				master := r.PID(t, "salt-master")
				install(t, r, "--id", "1.10")
				if got := setting(t, r, "id"); got != "1.10" {
					t.Errorf("Salt reads id %#v", got)
				}
				if wantRunning(t, r, "salt-minion") == pid || r.PID(t, "salt-master") != master {
					t.Error("want a new minion process and the same master")
				}
			})

			t.Run("the doctor names every deleted library", func(t *testing.T) {
				r.Must(t, "rm", "-r", onedirSite+"/tornado", onedirSite+"/jinja2")
				report := saltup(t, r, 1, "doctor")
				report.find(t, "missing-module", "tornado")
				report.find(t, "missing-module", "jinja2")
			})

			t.Run("installing again mends it", func(t *testing.T) {
				install(t, r)
				wantVersion(t, r, lab.Latest)
				wantRunning(t, r, "salt-minion")
			})
		})
	}
}

func TestInstallChangesNothingUnasked(t *testing.T) {
	t.Parallel()
	r := lab.Start(t, lab.Options{})
	request := []string{"saltup", "install", "--repo", lab.Repo, "--master", "127.0.0.1"}
	run := func(t *testing.T, args ...string) lab.Result { return r.Run(t, slices.Concat(request, args)...) }
	asUser := func(t *testing.T, args ...string) lab.Result {
		return r.Run(t, slices.Concat([]string{"setpriv", "--reuid=user", "--regid=user", "--clear-groups"}, request, args)...)
	}

	wantUnchanged(t, r, func() {
		for method, version := range map[string]string{"onedir": lab.Latest, "package": lab.Latest, "venv": "unresolved"} {
			t.Run(method, func(t *testing.T) {
				run(t, "--method", method).Want(t, 2, "--yes")
				run(t, "--method", method, "--dry-run").Want(t, 0, version)
				asUser(t, "--method", method, "--dry-run").Want(t, 0, version)
				asUser(t, "--method", method, "--yes").Want(t, 1, "root")
			})
		}
		t.Run("versions", func(t *testing.T) {
			for asked, want := range map[string]string{
				"latest": lab.Latest, "lts": lab.Latest, "3006": lab.OldLine, lab.Older: lab.Older, lab.Candidate: lab.Candidate,
			} {
				if got := install(t, r, "--dry-run", asked).Version; got != want {
					t.Errorf("%s is %s, want %s", asked, got, want)
				}
			}
			run(t, "--method", "onedir", "--yes", "3008.11").Want(t, 1, lab.Latest)
		})
		t.Run("a repository with only the HTML listing", func(t *testing.T) {
			r.Mirror.Wrap(func(next http.Handler) http.Handler {
				mux := http.NewServeMux()
				mux.Handle("/", next)
				mux.Handle("/artifactory/api/storage/", http.NotFoundHandler())
				return mux
			})
			run(t, "--method", "onedir", "--dry-run").Want(t, 0, lab.Latest)
			r.Mirror.Wrap(nil)
		})
		t.Run("a repository out of reach", func(t *testing.T) {
			run(t, "--dry-run", "--repo", "https://mirror.test:1/artifactory").Want(t, 0, "unresolved", "salt-minion")
		})
		if got := r.Mirror.Downloads(); len(got) > 0 {
			t.Errorf("it downloaded %q", got)
		}
	})
}

func TestDryRunShowsTheRealSteps(t *testing.T) {
	t.Parallel()
	r := lab.Start(t, lab.Options{})
	titles := func(d document) (all []string) {
		for _, step := range d.Steps {
			all = append(all, step.Title)
		}
		return all
	}
	shown := titles(install(t, r, "--dry-run", "--master", "127.0.0.1"))
	if diff := cmp.Diff(shown, titles(install(t, r, "--master", "127.0.0.1"))); diff != "" || len(shown) == 0 {
		t.Errorf("steps (-shown +run):\n%s", diff)
	}
}

func TestInstallFailsWhenTheDaemonDies(t *testing.T) {
	t.Parallel()
	for _, method := range []string{"onedir", "package"} {
		t.Run(method, func(t *testing.T) {
			t.Parallel()
			r := lab.Start(t, lab.Options{})
			// No --settle: the default has to be long enough.
			failed := saltup(t, r, 1, "install", lab.Dies, "--repo", lab.Repo, "--method", method, "--master", "127.0.0.1", "--yes")
			evidence := failed.find(t, "service", "salt-minion").Evidence
			if !strings.Contains(strings.Join(evidence, "\n"), lab.DeathCause) {
				t.Errorf("want the daemon's last lines, got %q", evidence)
			}
		})
	}
}

func TestInstallChecksTheRepositoryKey(t *testing.T) {
	t.Parallel()
	r := lab.Start(t, lab.Options{})
	wrong := strings.Repeat("AB", 20)
	saltup(t, r, 1, installArgs("--key-fingerprint", wrong)...).Want(t, 1, wrong, r.Mirror.Fingerprint)
	if r.Exists("/etc/apt/sources.list.d/salt.sources") || r.Exists(onedirTop) {
		t.Error("a repository with the wrong key was used")
	}
	r.Run(t, "saltup", "install", "--repo", "http://mirror.test/artifactory", "--master", "127.0.0.1", "--settle", "0", "--yes").
		Want(t, 0, r.Mirror.Fingerprint, "http")
}
