package installers

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/lists"
	"github.com/saltup/saltup/internal/pkgmgr"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/text"
)

// Some of Salt's requirements, such as timelib, have no wheel for most Pythons, and none has one for FreeBSD. pip then
// compiles them. The tools for that are installed only once pip has shown that it needs them, because many sites do not
// want a compiler on a server.

// buildNeed is what a family of distributions must install for one kind of build.
type buildNeed struct {
	// sign matches the output of a pip that has failed in such a build.
	sign *regexp.Regexp
	// packages are by family, and separated by spaces.
	packages map[string]string
}

// failedBuild matches pip's output when a library could not be built. A failed download or clone does not match.
var failedBuild = regexp.MustCompile(`Failed (?:building wheel|to build)|metadata-generation-failed|` +
	`(?:Getting requirements to build wheel|install build dependencies|Running setup\.py install for \S+) did not run successfully`)

// compiler is what every build needs, but for Python's headers. FreeBSD has a compiler in its base system.
var compiler = buildNeed{failedBuild, map[string]string{
	"debian": "gcc g++", "rhel": "gcc gcc-c++", "suse": "gcc gcc-c++", "arch": "gcc", "alpine": "g++ linux-headers",
}}

// libraryNeeds are what single libraries need beyond that: cffi, cryptography and pyzmq.
var libraryNeeds = []buildNeed{
	{regexp.MustCompile(`\bffi\.h|libffi`), map[string]string{
		"debian": "libffi-dev", "rhel": "libffi-devel", "suse": "libffi-devel", "alpine": "libffi-dev", "freebsd": "libffi pkgconf",
	}},
	{regexp.MustCompile(`(?i)rust compiler|rust not found|\bcargo\b|openssl-sys|` +
		`build(?:ing wheel for)? '?(?:maturin|cryptography)`), map[string]string{
		"debian": "cargo libssl-dev pkg-config", "rhel": "cargo openssl-devel pkgconf-pkg-config", "arch": "rust pkgconf",
		"suse": "cargo libopenssl-devel pkg-config", "alpine": "cargo openssl-dev pkgconf", "freebsd": "rust pkgconf",
	}},
	{regexp.MustCompile(`(?i)\bzmq\.h|libzmq|build(?:ing wheel for)? '?pyzmq`), map[string]string{
		"debian": "libzmq3-dev cmake ninja-build pkg-config", "rhel": "cmake make", "suse": "zeromq-devel cmake ninja",
		"arch": "zeromq cmake ninja pkgconf", "alpine": "zeromq-dev cmake samurai pkgconf", "freebsd": "libzmq4 cmake-core ninja pkgconf",
	}},
}

// headersPackage returns the package with the C headers of one of the distribution's Pythons. It returns "" where they
// come with the interpreter, as they do with any Python that the distribution has not installed.
func headersPackage(family, interpreter string) string {
	name := filepath.Base(interpreter)
	if dir := filepath.Dir(interpreter); !pythonName.MatchString(name) || !slices.Contains([]string{".", "/usr/bin", "/bin"}, dir) {
		return ""
	}
	return map[string]string{
		"debian": name + "-dev", "rhel": name + "-devel", "suse": strings.ReplaceAll(name, ".", "") + "-devel", "alpine": "python3-dev",
	}[family]
}

// buildTools installs what pip needs to compile libraries for one Python.
type buildTools struct {
	// packages is nil where saltup must not install any.
	packages            pkgmgr.Manager
	family, interpreter string
}

func (m *machine) buildTools(req Request, interpreter string) buildTools {
	if req.NoDependencies {
		return buildTools{interpreter: interpreter}
	}
	return buildTools{m.packages, m.platform.Family, interpreter}
}

// basics returns the packages that every build needs.
func (b buildTools) basics() []string {
	return strings.Fields(compiler.packages[b.family] + " " + headersPackage(b.family, b.interpreter))
}

// details tells the reader of the plan what may be installed.
func (b buildTools) details() []string {
	if b.packages == nil {
		return nil
	}
	what := "what its build asks for"
	if basics := b.basics(); len(basics) > 0 {
		what = text.List(append(basics, "whatever else its build asks for"), "and")
	}
	return []string{"If pip has to compile a library, " + b.packages.Name() + " installs " + what + ". Those packages stay."}
}

// lacking returns the packages that are not installed, of those that a failed run of pip calls for.
func (b buildTools) lacking(ctx context.Context, failed host.Result) []string {
	output := failed.Stdout + failed.Stderr
	if b.packages == nil || !compiler.sign.MatchString(output) {
		return nil
	}
	wanted := b.basics()
	for _, need := range libraryNeeds {
		if need.sign.MatchString(output) {
			wanted = append(wanted, lists.Without(strings.Fields(need.packages[b.family]), wanted...)...)
		}
	}
	return lists.Without(wanted, slices.Collect(maps.Keys(b.packages.InstalledOf(ctx, wanted...)))...)
}

// runPip runs pip, and runs it again each time that its failure has shown which tools to install.
func (b buildTools) runPip(ctx context.Context, tx *plan.Tx, pip func() (host.Result, error)) (host.Result, error) {
	var tried []string
	for {
		result, err := pip()
		if err == nil || ctx.Err() != nil {
			return result, err
		}
		// A package that only provides a name never counts as installed, so each name is tried once.
		missing := lists.Without(b.lacking(ctx, result), tried...)
		if len(missing) == 0 {
			return result, err
		}
		tried = append(tried, missing...)
		tx.Notify("pip has to compile a library: installing " + text.List(missing, "and"))
		if failure := b.packages.Do(ctx, tx, pkgmgr.Install, missing...); failure != nil {
			return result, fmt.Errorf("pip has to compile a library, and %s could not be installed for that: %w\n%w",
				text.List(missing, "and"), failure, err)
		}
	}
}
