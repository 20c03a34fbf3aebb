package installers

import (
	"context"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/text"
)

// pythonCommand returns a command for pip, or for the creation of a venv. The
// index, proxy and CA settings go into the environment, which reaches every
// process that these start; a flag would reach only the first.
func (j *job) pythonCommand(args ...string) host.Cmd {
	// Each of these would have pip look at, or install into, another place.
	elsewhere := []string{"PYTHONPATH", "PYTHONHOME", "PIP_TARGET", "PIP_PREFIX", "PIP_ROOT", "PATH"}
	env := slices.DeleteFunc(slices.Clone(j.h.Env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(elsewhere, name)
	})
	env = append(env, "PATH="+strings.Join(j.h.SearchPath(), ":"), "PIP_USER=0", "PIP_NO_INPUT=1", "PIP_DISABLE_PIP_VERSION_CHECK=1", "GIT_TERMINAL_PROMPT=0")
	env = append(env, j.proxyEnv()...)
	if j.req.IndexURL != "" {
		env = append(env, "PIP_INDEX_URL="+j.req.IndexURL)
	}
	// Before 24.2, pip trusts only the certificates that it ships with.
	if ca := j.h.Getenv("SSL_CERT_FILE"); ca != "" && j.h.Getenv("PIP_CERT") == "" {
		env = append(env, "PIP_CERT="+ca, "GIT_SSL_CAINFO="+ca)
	}
	if trusted := j.trustedHosts(); len(trusted) > 0 {
		env = append(env, "PIP_TRUSTED_HOST="+strings.Join(trusted, " "))
	}
	if j.req.Insecure {
		env = append(env, "GIT_SSL_NO_VERIFY=1")
	}
	return host.Cmd{Args: args, Env: env, CleanEnv: true, Dir: "/"}
}

// trustedHosts lets pip use a plain http index that was named for this install,
// and with Insecure any certificate.
func (j *job) trustedHosts() []string {
	var hosts []string
	index, err := url.Parse(j.req.IndexURL)
	if err == nil && index.Scheme == "http" {
		hosts = append(hosts, index.Host)
	}
	if j.req.Insecure {
		hosts = append(hosts, "pypi.org", "files.pythonhosted.org")
		for _, address := range []string{j.req.IndexURL, j.h.Getenv("PIP_INDEX_URL")} {
			if u, err := url.Parse(address); err == nil && u.Host != "" {
				hosts = append(hosts, u.Host)
			}
		}
	}
	if len(hosts) == 0 {
		return nil
	}
	return append(hosts, strings.Fields(j.h.Getenv("PIP_TRUSTED_HOST"))...)
}

// pipInstall runs pip, and puts the cause of a failure before pip's own words.
func (j *job) pipInstall(ctx context.Context, tx *plan.Tx, command host.Cmd) (host.Result, error) {
	result, err := tx.Run(ctx, command)
	if err == nil {
		return result, nil
	}
	for _, known := range pipFailures {
		if known.sign.MatchString(result.Stderr + result.Stdout) {
			return result, fmt.Errorf("%s\n%w", known.cause, err)
		}
	}
	return result, err
}

var pipFailures = []struct {
	sign  *regexp.Regexp
	cause string
}{
	{regexp.MustCompile(`No space left on device`), "the disk is full. Free some space and run the same command again."},
	{regexp.MustCompile(`CERTIFICATE_VERIFY_FAILED`), "pip does not trust the package index's TLS certificate. Name its CA's file in SSL_CERT_FILE."},
	{
		regexp.MustCompile(`(?s)(NewConnectionError|ConnectTimeoutError|ProxyError|NameResolutionError).*(from versions: none|Max retries exceeded)`),
		"pip cannot reach the package index. Name a mirror with --index-url or PIP_INDEX_URL, or a proxy with https_proxy.",
	},
	{
		regexp.MustCompile(`command '\S*(cc|\+\+|clang)' failed|Python\.h: No such file|[Rr]ust compiler|No CMAKE_\w+_COMPILER`),
		"a library has no wheel for this machine and could not be compiled. Install a C compiler and Python's headers (and Rust, for cryptography), and run the same command again.",
	},
	{
		regexp.MustCompile(`No matching distribution found`),
		"the package index has no release that fits this Python. Check the name and the version, or name another index with --index-url.",
	},
}

func redacted(words []string) []string {
	safe := make([]string, len(words))
	for i, word := range words {
		safe[i] = text.Redact(word)
	}
	return safe
}
