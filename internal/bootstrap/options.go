// Package bootstrap reads the command line of bootstrap-salt.sh, and turns it
// into the same request that `saltup install` makes.
package bootstrap

import (
	"fmt"
	"slices"
	"strings"
)

// ScriptVersion is the release of bootstrap-salt.sh whose command line this is.
const ScriptVersion = "2026.05.20"

// option is one letter of the script's getopts string.
type option struct {
	letter rune
	// value names the argument. A switch has none.
	value string
	// variable gives the option from the environment.
	variable string
	help     string
	// whyIgnored says why the option has no effect.
	whyIgnored string
}

var options = []option{
	{letter: 'M', help: "Also install salt-master"},
	{letter: 'S', help: "Also install salt-syndic"},
	{letter: 'W', help: "Also install salt-api"},
	{letter: 'L', help: "Also install salt-cloud"},
	{letter: 'N', help: "Do not install salt-minion"},
	{letter: 'Q', help: "Quick start: the latest master and minion, with this minion's key accepted"},
	{letter: 'X', help: "Do not start the daemons"},
	{letter: 's', value: "SECONDS", help: "Least time that each daemon must stay up (default 2)"},

	{letter: 'A', value: "MASTER", variable: "BS_SALT_MASTER_ADDRESS", help: "The master's address, for minion.d/99-master-address.conf"},
	{letter: 'i', value: "ID", help: "The minion's id, for minion_id"},
	{letter: 'c', value: "DIR", help: "Take configuration and keys from a directory, a tar archive or its URL"},
	{letter: 'k', value: "DIR", help: "Have the master accept the minion keys in a directory"},
	{letter: 'j', value: "JSON", help: "Replace the minion's configuration file"},
	{letter: 'J', value: "JSON", help: "Replace the master's configuration file"},
	{letter: 'F', variable: "BS_FORCE_OVERWRITE", help: "Let the files of -c and -k replace those that are there"},
	{letter: 'K', variable: "BS_KEEP_TEMP_FILES", help: "Copy the files of -c and -k, rather than move them"},
	{letter: 'C', help: "Only configure and restart; implies -F"},

	{letter: 'R', value: "HOST/PATH", help: "A mirror of Salt's repository"},
	{letter: 'r', help: "Use the package repositories that the machine has"},
	{letter: 'b', help: "Install no dependencies and set up no repository"},
	{letter: 'p', value: "PACKAGE", help: "Also install a package; may be repeated"},
	{letter: 'U', variable: "BS_UPGRADE_SYS", help: "Upgrade the whole system first"},
	{letter: 'H', value: "URL", help: "The proxy for every download"},
	{letter: 'I', variable: "BS_INSECURE_DL", help: "Accept any TLS certificate (dangerous)"},
	{letter: 'l', help: "Reach the repository by http (dangerous)"},

	{letter: 'g', value: "URL", help: "The git repository, for the type git"},
	{letter: 'V', value: "DIR", variable: "BS_VIRTUALENV_DIR", help: "Where the virtual environment goes, for the type git"},
	{letter: 'x', value: "PYTHON", help: "The Python of a virtual environment"},

	{letter: 'T', value: "DIR", variable: "BS_TMP_DIR", help: "The directory for temporary files"},
	{letter: 'n', help: "No colours"},
	{letter: 'v', help: "Print the version"},
	{letter: 'h', help: "Print this help"},

	{letter: 'D', variable: "BS_ECHO_DEBUG", whyIgnored: "every command's output is shown anyway, and so is the cause of a failure"},
	{letter: 'P', variable: "BS_PIP_ALLOWED", whyIgnored: "pip is used wherever it is needed, and only in Salt's own Python"},
	{letter: 'a', variable: "BS_PIP_ALL", whyIgnored: "a virtual environment always gets every dependency from pip"},
	{letter: 'd', whyIgnored: "saltup enables the services itself, so there is no check to skip"},
	{letter: 'f', whyIgnored: "Salt works out its version from git's tags, which a shallow clone lacks"},
	{letter: 'q', whyIgnored: "every command's output is shown, so that a failed build has its cause"},
	{letter: 'G', whyIgnored: "Salt's git repository is always reached by https"},
}

// removed holds the letters that older releases of the script took.
var removed = map[rune]string{
	'y': "Salt brings its own Python",
	'w': "-R names a mirror",
	'Z': "Salt brings its own ZeroMQ",
}

// ignoredVariables are read by the script, and have no effect here.
var ignoredVariables = []struct{ name, why string }{
	{"BS_SALT_CACHE_DIR", "set cachedir in Salt's configuration"},
	{"BS_SALT_GIT_CHECKOUT_DIR", "no checkout is kept"},
	{"BS_EPEL_REPO", "nothing comes from EPEL"},
	{"BS_GENTOO_USE_BINHOST", "nothing comes from Portage"},
	{"BS_CURL_ARGS", ownDownloads},
	{"BS_WGET_ARGS", ownDownloads},
	{"BS_FETCH_ARGS", ownDownloads},
	{"BS_GPG_ARGS", "saltup reads the signing key without gpg"},
}

const ownDownloads = "saltup downloads by itself: use -H, -I or SSL_CERT_FILE"

func findOption(letter rune) (option, bool) {
	at := slices.IndexFunc(options, func(o option) bool { return o.letter == letter })
	if at < 0 {
		return option{}, false
	}
	return options[at], true
}

// Help describes the types and the options.
func Help() string {
	var b strings.Builder
	b.WriteString(`Install Salt with the command line of bootstrap-salt.sh ` + ScriptVersion + `.
It never asks, and exits 0 or 1.

Types:
  stable [VERSION]   The platform's default method; VERSION is latest, lts, 3006 or 3006.9
  onedir [VERSION]   The same as stable, as in the script
  onedir_rc VERSION  A release candidate, such as 3009.0rc1
  latest, default    The latest release
  git [REF]          A branch, tag or commit (default master), in a virtual environment

Options:
`)
	var idle []string
	for _, o := range options {
		if o.whyIgnored != "" {
			idle = append(idle, "-"+string(o.letter))
			continue
		}
		fmt.Fprintf(&b, "  -%c %-10s %s\n", o.letter, o.value, o.help)
	}
	b.WriteString("  --dry-run     Show the plan and change nothing\n")
	b.WriteString("  --json        Write the result as one JSON document\n")
	fmt.Fprintf(&b, "\nAccepted without effect: %s. The script's BS_* variables are read.", strings.Join(idle, " "))
	return b.String()
}
