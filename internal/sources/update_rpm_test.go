package sources

import "testing"

func TestAnotherLineKeepsWhatTheUserAddedToTheRepositoryFile(t *testing.T) {
	entry := func(line string) string {
		return string(RPMEntry("https://mirror.test/rpm/", "file:///key", line))
	}
	// The first release wrote no priority, and excluded nothing.
	const start, end = "[salt]\nname=Salt\nbaseurl=https://mirror.test/rpm/\nenabled=1\n", "gpgcheck=1\ngpgkey=file:///key\n"
	const old, next = "includepkgs=salt-3006.* salt-*-3006.*\n", "includepkgs=salt-3008.* salt-*-3008.*\n"
	const another = "\n[mine]\npriority=1\nincludepkgs=x\n"
	for earlier, want := range map[string]string{
		"":                                       entry("3008.*"),
		entry(""):                                entry("3008.*"),
		entry("3006.*") + "proxy=_none_":         entry("3008.*") + "proxy=_none_\n",
		"[salt-repo-3006-lts]\nexclude=*3008*\n": entry("3008.*"),
		start + end + old + another:              entry("3008.*") + another,

		start + end + old + "priority = 5\nexclude=salt-ssh\n": start + end + next + "priority = 5\nexclude=salt-ssh salt*+*.g*\n",
	} {
		if got := string(UpdatedRPMSource(earlier, []byte(entry("3008.*")))); got != want {
			t.Errorf("%q became %q, want %q", earlier, got, want)
		}
	}
}
