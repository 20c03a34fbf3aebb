package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/saltup/saltup/internal/lab"
	"github.com/saltup/saltup/internal/schematest"
)

// TestDocumentsFitTheirSchemas takes one machine through its life, failures included.
func TestDocumentsFitTheirSchemas(t *testing.T) {
	t.Parallel()
	r := lab.Start(t, lab.Options{NoInit: true})
	fits := func(schema string, exit int, args ...string) {
		t.Helper()
		schematest.Validate(t, schema, r.Run(t, slices.Concat([]string{"saltup"}, args, []string{"--json"})...).Want(t, exit).Stdout)
	}
	fits("detect", 0, "detect")
	fits("detect", 2, "detect", "--root", "/absent")
	fits("change", 0, "bootstrap", "--dry-run", "-R", strings.TrimPrefix(lab.Repo, "https://"))
	fits("change", 2, installArgs("--role", "nobody")...)
	fits("change", 1, installArgs(lab.NoImport, "--method", "onedir")...)
	fits("change", 0, installArgs("--method", "onedir", "--master", "127.0.0.1")...)

	r.Sh(t, "rm -r "+onedirSite+"/tornado; ! salt-call --version 2>/root/crash.log")
	fits("explain", 1, "explain", "/root/crash.log")
	fits("explain", 0, "explain", "/root/crash.log", "--ignore", "missing-module")
	fits("doctor", 1, "doctor")
	fits("doctor", 1, "doctor", "--fix", "--dry-run")
	fits("doctor", 2, "doctor", "--python", "/absent")
	r.Sh(t, "mkdir -p /srv/salt; echo 'a: npm.installed' >/srv/salt/a.sls")
	fits("preflight", 1, "preflight", "--repo", lab.Repo)
	fits("preflight", 2, "preflight", "3008", "--states", "/absent")
	fits("summary", 1, "summarize", "/absent")
	fits("change", 0, "uninstall", "--yes")
}
