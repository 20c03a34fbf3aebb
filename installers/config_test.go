package installers

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/saltconf"
)

// configured is an image that is only ever configured.
type configured struct {
	*host.Host
	t *testing.T
}

func (c configured) write(path, content string) {
	if err := errors.Join(os.MkdirAll(c.Path(filepath.Dir(path)), 0o755), os.WriteFile(c.Path(path), []byte(content), 0o644)); err != nil {
		c.t.Fatal(err)
	}
}

// set applies a request, and returns whether that changed anything and what it warned of.
func (c configured) set(req Request) (changed bool, warnings string) {
	c.t.Helper()
	req.ConfigOnly, req.Root = true, c.Root
	change, err := Install(c.t.Context(), req)
	if err != nil {
		c.t.Fatal(err)
	}
	result, err := change.Plan.Apply(c.t.Context(), nil)
	if err != nil {
		c.t.Fatal(err)
	}
	for _, f := range change.Findings {
		warnings += strings.Join(f.Evidence, "\n")
	}
	return result.Changed, warnings
}

func (c configured) want(key, value string) {
	c.t.Helper()
	if got := strings.Join(saltconf.Read(c.Host, "/etc/salt", "minion").Strings(key), ","); got != value {
		c.t.Errorf("%s is %q, want %q", key, got, value)
	}
}

const masterDropIn = "/etc/salt/minion.d/99-master-address.conf"

func TestSettingsStayTextAndOutliveRunsThatOmitThem(t *testing.T) {
	c := configured{host.New(t.TempDir()), t}
	for _, id := range []string{"web: 1", "no", "1.10", "#x", `a"b'`, "{{ x }}"} {
		c.set(Request{ID: id})
		c.want("id", id)
	}
	c.set(Request{Master: "a.test, b.test"})
	c.want("master", "a.test,b.test")
	c.want("id", "{{ x }}")
	if changed, _ := c.set(Request{Master: "a.test,b.test", ID: "{{ x }}"}); changed {
		t.Error("the same settings again changed something")
	}
}

func TestAnEditedDropInIsNeverRewritten(t *testing.T) {
	c := configured{host.New(t.TempDir()), t}
	c.set(Request{Master: "a.test"})
	const edited = "master: mine.test\nlog_level: debug\n"
	c.write(masterDropIn, edited)
	if changed, warnings := c.set(Request{Master: "a.test"}); changed ||
		!strings.Contains(warnings, masterDropIn+", line 1 sets it to mine.test") {
		t.Errorf("changed is %v, and the warnings are %q", changed, warnings)
	}
	for _, master := range []string{"b.test", "c.test"} {
		c.set(Request{Master: master})
		c.want("master", master)
	}
	if now, _ := c.ReadFile(masterDropIn); string(now) != edited || len(c.Glob("/etc/salt/minion.d/*")) != 2 {
		t.Errorf("the file is now %q, among %q", now, c.Glob("/etc/salt/minion.d/*"))
	}
}

func TestALaterFileOfTheUsersWinsWithAWarning(t *testing.T) {
	c := configured{host.New(t.TempDir()), t}
	c.write("/etc/salt/minion.d/zz.conf", "master: mine.test\r\n")
	if _, warnings := c.set(Request{Master: "a.test"}); !strings.Contains(warnings, "zz.conf, line 1") {
		t.Errorf("the warnings are %q", warnings)
	}
	c.want("master", "mine.test")
}

func TestTheScriptsMasterFileIsTakenOver(t *testing.T) {
	c := configured{host.New(t.TempDir()), t}
	c.write(masterDropIn, "master: old.test\n")
	if changed, _ := c.set(Request{Master: "old.test"}); changed {
		t.Error("a setting that is in force was written again")
	}
	c.set(Request{Master: "new.test"})
	c.want("master", "new.test")
}

func TestUntidyPathsNeverReachTheReceipt(t *testing.T) {
	c := configured{host.New(t.TempDir()), t}
	c.set(Request{Master: "a.test", ConfigDir: "/etc/salt/"})
	c.want("master", "a.test")
	if (Request{Files: []File{{Path: "minion"}}}).Validate() == nil {
		t.Error("a relative path is accepted")
	}
}
