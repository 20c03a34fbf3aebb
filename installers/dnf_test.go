package installers

import (
	"testing"

	"github.com/saltup/saltup/internal/sources"
)

func TestAnotherLineKeepsWhatTheUserAddedToTheRepositoryFile(t *testing.T) {
	entry := func(line string) string {
		return string(sources.RPMEntry("https://mirror.test/rpm/", "file:///key", line))
	}
	for earlier, want := range map[string]string{
		"":                                       entry("3008.*"),
		entry("3006.*") + "priority = 5\n":       entry("3008.*") + "priority = 5\n",
		"[salt-repo-3006-lts]\nexclude=*3008*\n": entry("3008.*"),
	} {
		if got := string(relined(earlier, []byte(entry("3008.*")))); got != want {
			t.Errorf("%q became %q, want %q", earlier, got, want)
		}
	}
}
