package doctor

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestTheImportGraph(t *testing.T) {
	t.Parallel()
	const module = "github.com/saltup/saltup/"
	aboutSalt := []string{"internal/salt", "internal/saltconf", "internal/service", "internal/sls", "doctor/internal/saltcheck"}
	for pkg, forbidden := range map[string][]string{
		"doctor/internal/check": aboutSalt, "doctor/internal/pycheck": aboutSalt, "internal/remedy": aboutSalt, "internal/cause": aboutSalt,
		"internal/explain": {"doctor"}, "internal/fleet": {"doctor"},
	} {
		out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", module+pkg).Output()
		imported := strings.Fields(strings.ReplaceAll(string(out), module, ""))
		if err != nil || !slices.Contains(imported, pkg) {
			t.Fatalf("go list %s: %v", pkg, err)
		}
		for _, other := range forbidden {
			if slices.Contains(imported, other) {
				t.Errorf("%s imports %s, directly or through another package", pkg, other)
			}
		}
	}
}

func TestTheGeneralPackagesDoNotNameSalt(t *testing.T) {
	t.Parallel()
	salt := regexp.MustCompile(`(?i).*salt(?:[^u]|$).*`)
	for _, dir := range []string{"internal/check", "internal/pycheck", "../internal/remedy"} {
		files, _ := filepath.Glob(dir + "/*.go")
		if len(files) == 0 {
			t.Errorf("%s has no Go files", dir)
		}
		for _, file := range files {
			source, err := os.ReadFile(file)
			if line := salt.Find(source); err != nil || (line != nil && !strings.HasSuffix(file, "_test.go")) {
				t.Errorf("%s: %q, %v", file, line, err)
			}
		}
	}
}
