package advice

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/saltup/saltup/detect"
	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/host"
)

// linuxTool is spelt out here, and not taken from the table, so that a word which the table loses fails a test.
var linuxTool = regexp.MustCompile(`(?:^|[^\w/.-])(?:sudo|timedatectl|systemctl|journalctl|systemd|apt|apt-get|dpkg|dnf|yum|pacman|` +
	`findmnt|namei|ausearch|ldconfig|salt-pip|ca-certificates|` +
	`[uU]se (?:Request.Method|--method) onedir|install --method onedir)(?:$|[^\w-])`)

// sentencesIn returns the texts of several words in the Go files of some folders, by their positions.
func sentencesIn(t *testing.T, dirs ...string) map[string]string {
	sentences, files := map[string]string{}, token.NewFileSet()
	for _, dir := range dirs {
		err := filepath.WalkDir("../../"+dir, func(path string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
				return err
			}
			file, err := parser.ParseFile(files, path, nil, 0)
			if err != nil {
				return err
			}
			for node := range ast.Preorder(file) {
				if literal, ok := node.(*ast.BasicLit); ok && literal.Kind == token.STRING && strings.Count(literal.Value, " ") > 2 {
					sentences[files.Position(node.Pos()).String()], _ = strconv.Unquote(literal.Value)
				}
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	if len(sentences) < 100 {
		t.Fatalf("only %d sentences in %q", len(sentences), dirs)
	}
	return sentences
}

// The test of explain's answers is beside its logs, in internal/explain.
func TestNoAnswerOnFreeBSDNamesALinuxTool(t *testing.T) {
	// These files speak only of a package manager that the machine has, or of a onedir that it runs.
	onLinuxOnly := regexp.MustCompile(`installers/(?:apt|dnf|packaging|onedir\w*)\.go`)
	for at, message := range sentencesIn(t, "installers", "internal/fetch", "internal/plan", "internal/daemon", "internal/detach",
		"internal/runs", "internal/saltpip", "internal/host", "internal/repo", "internal/bootstrap") {
		if said := FreeBSD.Message(message); linuxTool.MatchString(said) && !onLinuxOnly.MatchString(at) {
			t.Errorf("%s: %s", at, said)
		}
	}
	for at, advice := range sentencesIn(t, "doctor", "internal/remedy", "internal/cause", "internal/preflight") {
		if said := FreeBSD.Finding(finding.Finding{Advice: advice}).Advice; linuxTool.MatchString(said) {
			t.Errorf("%s: %s", at, said)
		}
	}
}

func TestAFindingKeepsWhatWasSeenOnTheMachine(t *testing.T) {
	got := For(detect.Platform{OS: "freebsd"}).Finding(finding.Finding{
		Summary: "No module named 'apt'",
		Advice:  "Look for apt in /opt/saltstack/venv and /etc/salt. SELinux causes the same message.",
		Commands: []string{
			"journalctl --unit salt-minion", "ausearch -m avc", "saltup install --method onedir", "chown -R sudo '/srv/a b'", "a | b 'c",
		},
	})
	want := finding.Finding{
		Summary: got.Summary, Advice: "Look for apt in /opt/saltstack/venv and /etc/salt.",
		Commands: []string{"tail -n 50 /var/log/salt/minion", "saltup install --method venv", "chown -R sudo '/srv/a b'", "a | b 'c"},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	linux := For(detect.Platform{OS: "linux", Libc: "glibc", Init: "systemd", Method: "package"})
	if same := linux.Finding(finding.Finding{Commands: []string{"ausearch"}}); !slices.Equal(same.Commands, []string{"ausearch"}) {
		t.Errorf("on Linux: %+v", same)
	}
}

func TestAsRootNamesAProgramThatIsThere(t *testing.T) {
	h := host.New(t.TempDir())
	if err := os.MkdirAll(h.Path("/usr/local/bin"), 0o755); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"su root -c 'saltup doctor'", "doas saltup doctor", "sudo saltup doctor"} {
		if err := os.WriteFile(h.Path("/usr/local/bin/"+strings.Fields(want)[0]), nil, 0o755); err != nil {
			t.Fatal(err)
		}
		if got := FreeBSD.AsRoot(h, "saltup", "doctor"); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
