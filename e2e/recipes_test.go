package e2e

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/saltup/saltup/internal/lab"
)

// TestRecipes runs what each recipe in docs/ci.md hands to a shell, with the lab's
// release, mirror and master in place of the reader's.
func TestRecipes(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../docs/ci.md")
	if err != nil {
		t.Fatal(err)
	}
	inLab := strings.NewReplacer("RELEASE_URL", releaseURL, "salt.example.org", "127.0.0.1",
		"install.sh install ", "install.sh install --repo "+lab.Repo+" --settle 0 ")
	// What Vagrant and salt-cloud do before they run the script with a recipe's options.
	const upload = "curl -fsSL -o /tmp/deploy.sh " + releaseURL + "/install.sh; chmod +x /tmp/deploy.sh\n"
	const deploy = "/tmp/deploy.sh -R mirror.test/artifactory -s 0"
	recipes := map[string]struct {
		// lines finds the recipe's part of the script, which follows before, each after separator.
		lines, before, separator string
		noInit, running          bool
	}{
		"Dockerfile":     {lines: `RUN (.*)`, separator: "\n", noInit: true},
		"cloud-init":     {lines: `  - (.*)`, separator: "\n", running: true},
		"Packer":         {lines: `    "(.*)",`, separator: "\n"},
		"GitHub Actions": {lines: `run: (.*)`, separator: "\n"},
		"Vagrant":        {lines: `(?:options|type) = "(.*)"`, before: upload + deploy, separator: " ", running: true},
		"salt-cloud": {
			lines: `script_args: (.*)`, separator: " ", running: true,
			before: upload + "mkdir /tmp/.saltcloud; echo 'master: 127.0.0.1' >/tmp/.saltcloud/minion\n" + deploy + " -c /tmp/.saltcloud",
		},
	}
	blocks := regexp.MustCompile("(?s)\n### ([^\n]+)\n.*?```\\w+\n(.*?)```").FindAllStringSubmatch(string(page), -1)
	if len(blocks) != len(recipes) {
		t.Fatalf("the page has %d recipes, and the test %d", len(blocks), len(recipes))
	}
	for _, block := range blocks {
		t.Run(block[1], func(t *testing.T) {
			t.Parallel()
			recipe := recipes[block[1]]
			script := recipe.before
			for _, line := range regexp.MustCompile(recipe.lines).FindAllStringSubmatch(block[2], -1) {
				script += recipe.separator + inLab.Replace(line[1])
			}
			if script == recipe.before {
				t.Fatalf("no line to run in %s", block[2])
			}
			r := lab.Start(t, lab.Options{NoInit: recipe.noInit})
			serveRelease(t, r)
			r.Sh(t, "rm /usr/local/bin/saltup\n"+script)
			r.Run(t, "salt-call", "--version").Want(t, 0, "salt-call 30")
			if recipe.running {
				wantRunning(t, r, "salt-minion")
			} else if r.Exists(minionKey) {
				t.Error("the minion ran, and left its key in the image")
			}
		})
	}
}
