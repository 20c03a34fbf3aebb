package installers

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/saltpip"
	"github.com/saltup/saltup/internal/text"
)

const saltGitURL = "https://github.com/saltstack/salt.git"

// venvSource is where pip takes Salt from: a package index, or a git repository.
type venvSource struct {
	pip     saltpip.Client
	release *releaseChoice
	gitURL  string
}

// requirement returns what pip is asked for. It leaves the choice of a release to pip, because
// the index has to have it and not Salt's repository. pip takes a candidate only by its exact name.
func (s venvSource) requirement() string {
	want := s.release.want
	switch exact := cmp.Or(s.release.target, want.Exact); {
	case s.release.gitRef != "":
		return "salt @ git+" + s.gitURL + "@" + s.release.gitRef
	case !exact.IsZero():
		// Only Salt's own packages have rebuilds such as 3008.1-1.
		return "salt==" + exact.Upstream().String()
	case want.Line != 0:
		return fmt.Sprintf("salt==%d.*", want.Line)
	case want.LTS:
		// This excludes the lines without long-term support, as far ahead as anyone will use this saltup.
		requirement := "salt>=3006"
		for line := 3007; line < 3016; line++ {
			if !salt.IsLTS(line) {
				requirement += fmt.Sprintf(",!=%d.*", line)
			}
		}
		return requirement
	}
	return "salt"
}

var scpLike = regexp.MustCompile(`^([\w.-]+@[\w.-]+):(.*)$`)

// gitURL spells a repository with a scheme, as pip needs it.
func gitURL(address string) string {
	if strings.HasPrefix(address, "/") {
		return "file://" + address
	}
	return scpLike.ReplaceAllString(cmp.Or(address, saltGitURL), "ssh://$1/$2")
}

// gitLabel names the commit that the git ref stands for now, so that a branch that has moved is built again.
func (s venvSource) gitLabel(ctx context.Context) string {
	ref := s.release.gitRef
	if ref == "" {
		return ""
	}
	commit, _, _ := strings.Cut(s.pip.Output(ctx, "git", "ls-remote", "--", s.gitURL, ref), "\t")
	return "git:" + text.WithoutCredentials(s.gitURL) + "@" + ref + "#" + commit
}
