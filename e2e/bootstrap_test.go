package e2e

import (
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/saltup/saltup/internal/lab"
)

// bootstrap runs a line of bootstrap-salt.sh against the mirror.
func bootstrap(t *testing.T, r *lab.Root, exit int, args ...string) document {
	t.Helper()
	return saltup(t, r, exit, slices.Concat([]string{"bootstrap", "-s0", "-R", strings.TrimPrefix(lab.Repo, "https://")}, args)...)
}

// wantModes checks the permissions of paths under /etc/salt, given as "PATH MODE".
func wantModes(t *testing.T, r *lab.Root, want ...string) {
	t.Helper()
	script := "cd /etc/salt; stat --dereference -c '%n %a'"
	for _, line := range want {
		script += " " + strings.Fields(line)[0]
	}
	if diff := cmp.Diff(want, strings.Split(r.Sh(t, script), "\n")); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestBootstrapForSaltCloudAndVagrant(t *testing.T) {
	t.Parallel()
	r := lab.Start(t, lab.Options{})
	const dir = "/tmp/.saltcloud"
	for name, content := range map[string]string{
		"minion": "master: 127.0.0.1\nid: web1\n", "grains": "role: web\n", "master": "interface: 127.0.0.1\n",
	} {
		r.Write(t, dir+"/"+name, content)
	}
	r.Sh(t, "cd "+dir+"; "+makeKeys("minion")+makeKeys("master")+"mkdir seeds; cp minion.pub seeds/web1")
	secret := strings.Split(r.Read(t, dir+"/minion.pem"), "\n")[5]
	line := []string{"-c", dir, "-M", "-k", dir + "/seeds", "-p", "python3-pymysql", "stable", "3008"}

	wantUnchanged(t, r, func() {
		bootstrap(t, r, 1, "-c", dir, "stabel")
		bootstrap(t, r, 0, append(line, "--dry-run")...)
	})
	bootstrap(t, r, 1, "-c", dir, "stable", "3008.77")
	if !r.Exists(dir+"/minion.pem") || r.Exists(minionKey) {
		t.Fatal("a failed run moved the key")
	}

	if done := bootstrap(t, r, 0, line...); done.Method != "package" || done.Version != lab.Latest ||
		strings.Contains(done.Output(), secret) {
		t.Errorf("got %s", done)
	}
	master, minion := wantRunning(t, r, "salt-master"), wantRunning(t, r, "salt-minion")
	wantModes(t, r, "grains 644", "minion 644", "pki/minion 700", "pki/minion/minion.pem 400", "pki/minion/minion.pub 664",
		"pki/master 700", "pki/master/master.pem 400", "pki/master/minions 700", "pki/master/minions/web1 664")
	r.Run(t, "cat", minionKey, "/etc/salt/minion").Want(t, 0, secret, "id: web1")
	r.Must(t, "python3", "-c", "import pymysql")
	if left := r.Must(t, "find", dir, "-type", "f"); left != "" {
		t.Errorf("not moved: %s", left)
	}
	if again := bootstrap(t, r, 0, line...); again.Changed || r.PID(t, "salt-minion") != minion {
		t.Errorf("the same line changed something: %s", again)
	}

	r.Write(t, "/tmp/minion", "master: elsewhere.test\n")
	bootstrap(t, r, 0, "-c", "/tmp").Want(t, 0, "-F")
	r.Run(t, "cat", "/etc/salt/minion", "/tmp/minion").Want(t, 0, "id: web1", "elsewhere.test")

	r.Mirror.Requests()
	bootstrap(t, r, 0, "-j", `{"master": "127.0.0.1", "grains": {"a": "no", "b": "1.10"}}`,
		"-i", "web: 1", "-F", "-c", "/tmp", "-C", "-M", "stable", "3006")
	const readBack = "import yaml; print(yaml.safe_load(open('/etc/salt/minion'))['grains'], repr(open('/etc/salt/minion_id').read()))"
	r.Run(t, "python3", "-c", readBack).
		Want(t, 0, `{'a': 'no', 'b': '1.10'} 'web: 1\n'`)
	asked := r.Mirror.Requests()
	if len(asked) > 0 || wantRunning(t, r, "salt-minion") == minion || wantRunning(t, r, "salt-master") != master {
		t.Errorf("-C must restart the minion alone, and fetch nothing: %q", asked)
	}
	wantVersion(t, r, lab.Latest)
}

func TestBootstrapForAnImageBehindAProxy(t *testing.T) {
	t.Parallel()
	r := lab.Start(t, lab.Options{})
	// The mirror plays the proxy, for a host that has no address.
	var debs atomic.Int32
	r.Mirror.Wrap(func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			if req.URL.Host == "behind.test" && strings.HasSuffix(req.URL.Path, ".deb") {
				debs.Add(1)
			}
			next.ServeHTTP(w, req)
		})
	})
	bootstrap(t, r, 0, "-lX", "-R", "behind.test/artifactory", "-H", "http://mirror.test:80", "-A", "127.0.0.1").
		Want(t, 0, "-l is insecure")
	r.Run(t, "systemctl", "is-enabled", "salt-minion").Want(t, 0, "enabled")
	if debs.Load() == 0 || r.PID(t, "salt-minion") != 0 || r.Exists(minionKey) {
		t.Errorf("%d packages came through the proxy; the minion must never have run", debs.Load())
	}
}

func TestBootstrapFromGit(t *testing.T) {
	t.Parallel()
	r := lab.Start(t, lab.Options{})
	r.Run(t, "env", "PIP_INDEX_URL="+lab.Index, "saltup", "bootstrap", "-s0", "-A", "127.0.0.1", "-g", lab.Git, "-P", "git", "v"+lab.Older).
		Want(t, 0, "venv")
	wantRunning(t, r, "salt-minion")
	wantVersion(t, r, lab.Older)
}
