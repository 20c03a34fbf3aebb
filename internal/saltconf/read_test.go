package saltconf

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/saltup/saltup/internal/host"
)

// machine has these files in /etc/salt.
func machine(t testing.TB, files map[string]string) *host.Host {
	t.Helper()
	h := host.New(t.TempDir())
	for name, data := range files {
		path := h.Path(filepath.Join("/etc/salt", name))
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(data), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return h
}

func TestFilesMergeAsInSalt(t *testing.T) {
	c := Read(machine(t, map[string]string{
		"minion":                "include: extra/*\nmaster: [main]\ngrains: {main: 1}\nid: main\nuser: salt\n",
		"minion.d/a.conf":       "\ufeffmaster: [a, b]\r\ngrains: {a: 1}\r\nid: a\r\n",
		"minion.d/b.conf":       "\n\nmaster: [b, c]\ngrains: {b: 1}\nlog_level: info\ninclude: ../nested\n",
		"minion.d/.hidden.conf": "user: hidden\n",
		"minion.d/c.conf.bak":   "user: backup\n",
		"nested":                "log_level: debug\n",
		"extra/id":              "id: 0123\n",
	}), "/etc/salt", "minion")
	for key, want := range map[string]any{
		"master": []any{"a", "b", "c"}, "grains": map[string]any{"a": int64(1), "b": int64(1)}, "user": "salt", "log_level": "debug",
	} {
		if got, _ := c.Get(key); !cmp.Equal(got, want) {
			t.Errorf("%s is %v, want %v", key, got, want)
		}
	}
	if got := c.Where("master").String(); got != "/etc/salt/minion.d/b.conf, line 3" || c.ID() != "123" || len(c.Errors) > 0 {
		t.Errorf("master is set at %s, the id is %q, errors: %v", got, c.ID(), c.Errors)
	}
}

func TestEachBadFileIsNamedAndTheRestStillCount(t *testing.T) {
	h := machine(t, map[string]string{
		"master":                  "default_include: conf/*\n",
		"master.d/unused.conf":    "[",
		"conf/1":                  "a: 1\na: 2\n",
		"conf/2":                  "interface:0.0.0.0\n",
		"conf/3":                  "include: '3'\n",
		"conf/4":                  "\xff\xfea\x00:\x00",
		"conf/5":                  "user: salt\n",
		"conf/own_schedule.conf":  "[",
		"conf/x-only-comments.md": "# nothing\n",
	})
	if err := syscall.Mkfifo(h.Path("/etc/salt/conf/6"), 0o644); err != nil {
		t.Fatal(err)
	}
	c := Read(h, "/etc/salt", "api")
	want := []string{
		"conf/1, line 2: ", "conf/2, line 1: the file must hold", "conf/3, line 1: /etc/salt/conf/3 includes itself",
		"conf/4: the file is saved as UTF-16", "conf/6: not a regular file",
	}
	if len(c.Errors) != len(want) || c.User() != "salt" {
		t.Fatalf("user %q, errors %v", c.User(), c.Errors)
	}
	for i, err := range c.Errors {
		if !strings.Contains(err.Error(), want[i]) {
			t.Errorf("got %v, want %q", err, want[i])
		}
	}
}

func TestMasters(t *testing.T) {
	for source, want := range map[string][]Master{
		"":                                   nil,
		"master:":                            nil,
		"master: mod.fun\nmaster_type: func": nil,
		"master: sdb://x/y":                  nil,
		"master: m":                          {{"m", 4506, 4505}},
		"master: m:1\nmaster_port: 2":        {{"m", 1, 4505}},
		"master: ['[::1]:1', 'fe80::1', m]\nmaster_port: '2'\npublish_port: 3": {{"::1", 1, 3}, {"fe80::1", 2, 3}, {"m", 2, 3}},
	} {
		got, err := Read(machine(t, map[string]string{"minion": source}), "/etc/salt", "minion").Masters()
		if err != nil || !cmp.Equal(got, want) {
			t.Errorf("%q: got %v, %v; want %v", source, got, err, want)
		}
	}
	for _, source := range []string{"master: https://m", "master: a b", "master: m:x", "master: m:70000", "master: {a: b}", "master: a,b"} {
		_, err := Read(machine(t, map[string]string{"minion": "\n" + source}), "/etc/salt", "minion").Masters()
		if err == nil || !strings.HasPrefix(err.Error(), "/etc/salt/minion, line 2: ") {
			t.Errorf("%q: got %v", source, err)
		}
	}
}

func TestPathsAndIDFollowTheRole(t *testing.T) {
	h := machine(t, map[string]string{
		"minion":    "log_file: udp://loghost\nfile_client: local\n",
		"minion_id": "\ufeff web1 \r\nsecond\r\n",
		"master":    "root_dir: /srv/root\nsyndic_master: top\nsyndic_master_port: 9\napi_logfile: /log/api\n",
	})
	minion, api, syndic := Read(h, "/etc/salt", "minion"), Read(h, "/etc/salt", "api"), Read(h, "/etc/salt", "syndic")
	masters, _ := syndic.Masters()
	got := []any{minion.ID(), minion.LogFile(), minion.PKIDir(), minion.Masterless(), api.LogFile(), api.PIDFile(), masters}
	want := []any{
		"web1", "", "/etc/salt/pki/minion", true, "/srv/root/log/api", "/srv/root/var/run/salt-api.pid", []Master{{"top", 9, 4505}},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestDirFollowsTheDaemonsCommandLine(t *testing.T) {
	for args, want := range map[string]string{"-d": "/env", "-c /a/ -d": "/a", "--config-dir=/b": "/b", "-c/c": "/c", "-c $DIR": "/usual"} {
		if got := Dir(strings.Fields(args), []string{"SALT_CONFIG_DIR=/env"}, "/usual"); got != want {
			t.Errorf("%s: got %s, want %s", args, got, want)
		}
	}
}

func TestListsMergeByPythonsEquality(t *testing.T) {
	c := Read(machine(t, map[string]string{
		"minion":          "false\n",
		"minion.d/1.conf": "g: {l: [1, {a: [b], c: d}]}\nr: [a]\n",
		"minion.d/2.conf": "g: {l: [true, 1.0, '1', {c: d, a: [b]}, x, x]}\nr: [b]\n",
		"minion.d/3.conf": "g: {l: [x, z]}\nr: replaced\n",
		"minion.d/4.conf": "r: [c]\n",
		"minion.d/5.conf": "r: [a, c]\n",
	}), "/etc/salt", "minion")
	g, _ := c.Get("g")
	want := map[string]any{"l": []any{int64(1), map[string]any{"a": []any{"b"}, "c": "d"}, "1", "x", "x", "z"}}
	if diff := cmp.Diff([]any{want, []string{"c", "a"}}, []any{g, c.Strings("r")}); diff != "" || len(c.Errors) > 0 {
		t.Errorf("errors %v\n%s", c.Errors, diff)
	}
}

// BenchmarkRead shows that reading is linear: the time for an item is the same at each size.
func BenchmarkRead(b *testing.B) {
	list := func(key, item string, from, n int) string {
		lines := []string{key + ":"}
		for i := range n {
			lines = append(lines, fmt.Sprintf(item, from+i))
		}
		return strings.Join(lines, "\n")
	}
	spread := func(count, n int, item string) map[string]string {
		files := map[string]string{}
		for i := range count {
			files[fmt.Sprintf("minion.d/%d.conf", i)] = list("x", item, i*n/count, n/count)
		}
		return files
	}
	for _, shape := range []struct {
		name  string
		files func(n int) map[string]string
	}{
		{"list in two files", func(n int) map[string]string { return spread(2, n, "- item%d") }},
		{"list of mappings in two files", func(n int) map[string]string { return spread(2, n, "- name: item%d") }},
		{"list in many files", func(n int) map[string]string { return spread(n/40, n, "- item%d") }},
		{"mapping in two files", func(n int) map[string]string { return spread(2, n, "  key%d: 1") }},
		{"includes that are absent", func(n int) map[string]string {
			files := spread(n/40, n, "  key%d: 1")
			files["minion"] = list("include", "- minion.d/absent%d", 0, n)
			return files
		}},
	} {
		for _, n := range []int{2000, 16000} {
			b.Run(fmt.Sprintf("%s/%d", shape.name, n), func(b *testing.B) {
				h := machine(b, shape.files(n))
				for b.Loop() {
					if c := Read(h, "/etc/salt", "minion"); len(c.Errors) > 0 {
						b.Fatal(c.Errors)
					}
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n), "ns/item")
			})
		}
	}
}
