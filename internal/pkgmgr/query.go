package pkgmgr

import (
	"context"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/saltup/saltup/internal/host"
)

const queryPatience = 2 * time.Minute

// ask runs a command that changes nothing. Most of them exit 1 when one of
// several names is unknown, so callers go by the output.
func ask(ctx context.Context, h *host.Host, args []string, env ...string) host.Result {
	result, _ := h.Run(ctx, host.Cmd{Args: args, Env: append([]string{"LC_ALL=C"}, env...), Timeout: queryPatience})
	return result
}

// inRoot adds the option that points a query at dir in the image under the
// Host's Root. The running machine needs none.
func inRoot(h *host.Host, option, dir string, args ...string) []string {
	if h.Root == "" {
		return args
	}
	return append(args, option+h.Path(dir))
}

// rows returns the words of each line that has exactly n.
func rows(output string, n int) [][]string {
	var found [][]string
	for line := range strings.Lines(output) {
		if words := strings.Fields(line); len(words) == n {
			found = append(found, words)
		}
	}
	return found
}

// pairs reads lines of a name and a version.
func pairs(output string) map[string]string {
	versions := map[string]string{}
	for _, row := range rows(output, 2) {
		versions[row[0]] = row[1]
	}
	return versions
}

// column returns the lines of one word.
func column(output string) []string {
	var words []string
	for _, row := range rows(output, 1) {
		words = append(words, row[0])
	}
	return words
}

// captured returns the first group of each match.
func captured(pattern *regexp.Regexp, output string) (groups []string) {
	for _, m := range pattern.FindAllStringSubmatch(output, -1) {
		groups = append(groups, m[1])
	}
	return groups
}

func first(words []string) string {
	if len(words) == 0 {
		return ""
	}
	return words[0]
}

// unique drops repeats and keeps the order.
func unique(words []string) []string {
	var kept []string
	for _, word := range words {
		if !slices.Contains(kept, word) {
			kept = append(kept, word)
		}
	}
	return kept
}

// present returns the names that are keys of known, in their order.
func present[V any](names []string, known map[string]V) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		_, ok := known[name]
		return !ok
	})
}

// bareNames drops the version, CPU or release from each argument of apt's or pacman's.
func bareNames(arguments []string) []string {
	names := slices.Clone(arguments)
	for i, name := range names {
		if end := strings.IndexAny(name, "=:/"); end > 0 {
			names[i] = name[:end]
		}
	}
	return names
}

// spellings returns the names under which a package database may know a file:
// as given, with its directory resolved, and as it was before /bin and /lib
// became links into /usr.
func spellings(h *host.Host, path string) []string {
	path = filepath.Clean(path)
	dir, err := h.Resolve(filepath.Dir(path))
	if err != nil {
		return []string{path}
	}
	paths := []string{path, filepath.Join(dir, filepath.Base(path))}
	if unmerged, ok := strings.CutPrefix(dir, "/usr/"); ok {
		if same, _ := h.Resolve("/" + unmerged); same == dir {
			paths = append(paths, filepath.Join("/", unmerged, filepath.Base(path)))
		}
	}
	return unique(paths)
}
