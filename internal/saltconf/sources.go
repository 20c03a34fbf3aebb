package saltconf

import (
	"maps"
	"path/filepath"
	"slices"

	"github.com/saltup/saltup/internal/host"
)

// Source is one place that gives a setting a value, whether or not that value counts in the end.
type Source struct {
	Position
	Value any
}

// ReadFile returns the settings of one file alone.
func ReadFile(h *host.Host, path string) *Config {
	c := &Config{Dir: filepath.Dir(path), host: h}
	c.settings = c.readFile(path)
	return c
}

// Sources returns each place that sets a key, in the order in which Salt reads them.
func (c *Config) Sources(key string) []Source { return c.sourcesIn(c.Files, key) }

// StaticGrain returns the place in the grains file that sets a grain, if there is one.
func (c *Config) StaticGrain(name string) []Source {
	return c.sourcesIn([]string{c.GrainsFile()}, name)
}

func (c *Config) sourcesIn(paths []string, key string) (sources []Source) {
	for _, path := range paths {
		root, fault := c.parseFile(path)
		if fault != nil {
			continue
		}
		for _, pair := range Pairs(root) {
			if pair.Key == key {
				sources = append(sources, Source{Position{path, pair.Line}, Value(pair.Value)})
			}
		}
	}
	return sources
}

// NearestOption returns the setting of Salt's that a mistyped name is at most two letters away from, or "".
func NearestOption(name string) string {
	best, least := "", 3
	for _, known := range slices.Sorted(maps.Keys(options())) {
		if distance := editDistance(name, known); distance < least && distance < len(name)/2 {
			best, least = known, distance
		}
	}
	return best
}

// editDistance counts the letters to add, remove or replace in order to turn one word into another.
func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			replaced := diagonal
			if a[i] != b[j] {
				replaced++
			}
			diagonal, row[j+1] = row[j+1], min(replaced, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
