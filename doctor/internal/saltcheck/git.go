package saltcheck

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/saltconf"
	"github.com/saltup/saltup/internal/text"
)

// firstLineWithGitCLI is the first release line with the provider gitcli, which runs git and needs no library.
const firstLineWithGitCLI = 3008

// fallsBackOnGit reports whether a Salt that has neither library will run the program git instead.
func fallsBackOnGit(h *host.Host, site *python.Site) bool {
	own, ok := site.Find("salt")
	return ok && h.LookPath("git") != "" && strings.Contains(h.ReadText(own.Path+"/utils/gitfs.py"), "class GitCLI(")
}

// gitPrefixOf returns how the names of the git settings start, for the setting that turns one use of git on.
func gitPrefixOf(setting string) string {
	if setting == "ext_pillar" {
		return "git_pillar"
	}
	return "gitfs"
}

func gitProvider(config *saltconf.Config, prefix string) string {
	return strings.ToLower(config.String(prefix + "_provider"))
}

// A gitRemote is a repository from which a master fetches states or pillar.
type gitRemote struct {
	url string
	// own has the settings that the remote has for itself, without their prefix.
	own map[string]any
}

// gitRemotes returns the remotes of gitfs or of git_pillar, and the setting that lists them. There are none when the
// daemon does not use that feature.
func gitRemotes(config *saltconf.Config, prefix string) (remotes []gitRemote, setting string) {
	var entries []any
	if setting = "ext_pillar"; prefix == "git_pillar" {
		pillars, _ := config.Get(setting)
		for _, pillar := range listOf(pillars) {
			sources, _ := pillar.(map[string]any)
			entries = append(entries, listOf(sources["git"])...)
		}
	} else if setting = "gitfs_remotes"; slices.Contains(namedBy(config, "fileserver_backend"), "gitfs") {
		value, _ := config.Get(setting)
		entries = listOf(value)
	}
	for _, entry := range entries {
		if url, ok := entry.(string); ok {
			entry = map[string]any{url: nil}
		}
		named, _ := entry.(map[string]any)
		for name, settings := range named {
			// A remote of git_pillar has its branch before the URL.
			remote := gitRemote{url: name[strings.LastIndex(name, " ")+1:], own: map[string]any{}}
			for _, item := range listOf(settings) {
				one, _ := item.(map[string]any)
				maps.Copy(remote.own, one)
			}
			remotes = append(remotes, remote)
		}
	}
	return remotes, setting
}

func listOf(value any) []any {
	list, _ := value.([]any)
	return list
}

// sshRemote matches ssh://host/path and git's short form, user@host:path.
var sshRemote = regexp.MustCompile(`^(?:[a-z+]*ssh[a-z+]*://|[^/:]+:(?:[^/]|/[^/]))`)

// gitFaults finds what keeps a daemon from fetching its states and pillar from git. Salt goes on without them.
func (setup *Setup) gitFaults(ctx context.Context, d saltDaemon) (issues []check.Issue) {
	if d.role != salt.Master && (d.role != salt.Minion || !d.config.Masterless()) {
		return nil
	}
	for _, prefix := range []string{"gitfs", "git_pillar"} {
		if remotes, _ := gitRemotes(d.config, prefix); len(remotes) == 0 {
			continue
		}
		issues = append(issues, setup.unusableGitProvider(ctx, d, prefix)...)
		if account, fault := setup.accountOf(d); fault == nil {
			issues = append(issues, gitKeyFaults(ctx, setup.host, d, account.User, prefix)...)
		}
	}
	return issues
}

func (setup *Setup) unusableGitProvider(ctx context.Context, d saltDaemon, prefix string) []check.Issue {
	provider, where := gitProvider(d.config, prefix), d.config.Where(prefix+"_provider")
	if slices.Contains([]string{"", "pygit2", "gitpython"}, provider) {
		return nil
	}
	found := finding.Finding{
		Kind: finding.Configuration, Severity: finding.Error, Subject: where.Path,
		Summary: fmt.Sprintf("%s: this Salt has no %s_provider %q", where, prefix, provider),
		Advice:  "The providers are pygit2, gitpython and, from Salt 3008 on, gitcli. Name one of them, or remove the setting.",
	}
	switch line := versionOf(setup.program.Probed(ctx)).Line; {
	case provider != "gitcli" || (line != 0 && line < firstLineWithGitCLI):
	case setup.host.LookPath("git") == "":
		found.Kind, found.Subject = finding.OptionalDependency, prefix
		found.Summary = fmt.Sprintf("Salt's %s support needs the program git, which is not installed", prefix)
		found.Evidence, found.Advice = []string{where.String() + " chooses the provider gitcli"}, "Install git, and restart "+d.name+"."
	default:
		return nil
	}
	return []check.Issue{{Finding: found}}
}

// gitKeyCheck examines the SSH keys of gitfs or of git_pillar. It opens none of them.
type gitKeyCheck struct {
	host    *host.Host
	daemon  saltDaemon
	account host.User
	prefix  string
	// listed is where the remotes are listed.
	listed saltconf.Position
}

func gitKeyFaults(ctx context.Context, h *host.Host, d saltDaemon, account host.User, prefix string) (issues []check.Issue) {
	remotes, setting := gitRemotes(d.config, prefix)
	c := gitKeyCheck{h, d, account, prefix, d.config.Where(setting)}
	for _, remote := range remotes {
		if sshRemote.MatchString(remote.url) {
			issues = append(issues, c.faults(ctx, remote)...)
		}
	}
	return issues
}

func (c gitKeyCheck) faults(ctx context.Context, remote gitRemote) []check.Issue {
	provider := gitProvider(c.daemon.config, c.prefix)
	private, source := c.keyOf(remote, "privkey")
	if private == "" {
		return c.homeKeyFaults(ctx, provider)
	}
	issues := c.keyFault(ctx, private, source, provider == "gitcli")
	// Only pygit2 reads the public half.
	if public, source := c.keyOf(remote, "pubkey"); len(issues) == 0 && public != "" && provider != "gitcli" {
		return c.keyFault(ctx, public, source, false)
	}
	return issues
}

// keyOf returns the path of a remote's privkey or pubkey, and says where it is set.
func (c gitKeyCheck) keyOf(remote gitRemote, name string) (path, source string) {
	if own, ok := remote.own[name].(string); ok {
		return own, fmt.Sprintf("It is the %s of a remote in %s", name, c.listed)
	}
	setting := c.prefix + "_" + name
	return c.daemon.config.String(setting), fmt.Sprintf("%s sets %s", c.daemon.config.Where(setting), setting)
}

var identityFile = regexp.MustCompile(`(?im)^\s*IdentityFile[\s=]+"?([^"\s]+)`)

// homeKeyFaults examines the keys that ssh tries by itself. One that it can use is enough. With none at all, ssh may
// still have an agent, or the system's configuration.
func (c gitKeyCheck) homeKeyFaults(ctx context.Context, provider string) (first []check.Issue) {
	if provider == "pygit2" {
		return nil
	}
	var keys []string
	for _, m := range identityFile.FindAllStringSubmatch(c.host.ReadText(filepath.Join(c.account.Home, ".ssh/config")), -1) {
		keys = append(keys, strings.NewReplacer("~/", c.account.Home+"/", "%d", c.account.Home).Replace(m[1]))
	}
	for _, name := range []string{"id_rsa", "id_ecdsa", "id_ed25519"} {
		keys = append(keys, filepath.Join(c.account.Home, ".ssh", name))
	}
	for _, key := range keys {
		if !c.host.Exists(key) {
			continue
		}
		issues := c.keyFault(ctx, key, fmt.Sprintf("ssh tries it for the remotes in %s", c.listed), true)
		if len(issues) == 0 {
			return nil
		}
		if first == nil {
			first = issues
		}
	}
	return first
}

// keyFault says why a key cannot be used. bySSH is true when the program ssh reads it, which also minds its mode.
func (c gitKeyCheck) keyFault(ctx context.Context, key, source string, bySSH bool) []check.Issue {
	if !filepath.IsAbs(key) {
		return nil
	}
	found := finding.Finding{Kind: finding.Permissions, Severity: finding.Error, Subject: key}
	advice := "Until then " + c.prefix + " fetches nothing new."
	info, err := c.host.Stat(key)
	switch closed := barrier(ctx, c.host, c.account, key, check.MayRead); {
	case errors.Is(err, fs.ErrNotExist):
		found.Kind, found.Summary = finding.Configuration, fmt.Sprintf("The %s key %s does not exist", c.prefix, key)
		found.Advice = "Put the key there, or correct the setting. " + advice
	case closed.Info != nil:
		found = noAccess(c.daemon, c.account, "read", closed)
		found.Subject = key
		found.Summary = fmt.Sprintf("%s runs as %s, who cannot read the %s key %s", c.daemon.name, c.account.Name, c.prefix, key)
		found.Advice = fmt.Sprintf("Give %s this key, or a key of its own, in a directory that it can enter. %s", c.account.Name, advice)
		// The daemon's user can often write a drop-in, and so name any file as its key.
		own := python.Within(key, c.daemon.config.Dir) || python.Within(key, cmp.Or(c.account.Home, host.NoHome)+"/.ssh")
		if own && closed.Path == key && !host.HasOtherNames(closed.Info) && !python.Within(key, c.daemon.config.Dir+"/pki/minion") {
			found.Commands = []string{text.Command("chown", c.account.Name, key)}
		}
	case err == nil && bySSH && isTooOpenForSSH(info, c.account):
		found.Summary = fmt.Sprintf("ssh refuses the %s key %s, because its mode is %04o", c.prefix, key, info.Mode().Perm())
		found.Advice = "Only its owner may have access to a private key. " + advice
		if c.host.Direct(key) {
			found.Commands = []string{text.Command("chmod", "600", key)}
		}
	default:
		return nil
	}
	found.Evidence = append(found.Evidence, source)
	return []check.Issue{{Finding: found}}
}

// isTooOpenForSSH is ssh's own rule, which applies only to a key that belongs to the user who runs it.
func isTooOpenForSSH(info fs.FileInfo, account host.User) bool {
	uid, _ := host.OwnerOf(info)
	return uid == account.UID && info.Mode().Perm()&0o077 != 0
}
