package fleet

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// maxReport is some hundred times the size of a doctor's longest report.
const maxReport = 16 << 20

// source is the file of one host.
type source struct {
	host, path string
	// err is set when the file is already known to be unreadable, and says why.
	err error
}

// sources lists the files that paths name, each once, in order of host. A host is
// named after its file, and after the whole path where two files have one name.
func sources(paths []string) []source {
	var found []source
	seen, names := map[string]bool{}, map[string]int{}
	for _, path := range paths {
		for _, s := range expand(path) {
			if abs, _ := filepath.Abs(s.path); !seen[abs] {
				seen[abs] = true
				s.host = trimExtension(filepath.Base(s.path))
				names[s.host]++
				found = append(found, s)
			}
		}
	}
	for i, s := range found {
		if names[s.host] > 1 {
			found[i].host = trimExtension(filepath.Clean(s.path))
		}
	}
	slices.SortStableFunc(found, func(a, b source) int { return strings.Compare(a.host, b.host) })
	return found
}

// expand returns a file itself, or the JSON files in a directory.
func expand(path string) []source {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []source{{path: path, err: err}}
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return []source{{path: path, err: err}}
	}
	var found []source
	for _, entry := range entries {
		name := entry.Name()
		if strings.HasPrefix(name, ".") || trimExtension(name) == name {
			continue
		}
		s := source{path: filepath.Join(path, name)}
		// Opening a pipe would wait for ever.
		if !entry.Type().IsRegular() {
			if info, err := os.Stat(s.path); err == nil && !info.Mode().IsRegular() {
				s.err = errors.New("it is not a regular file")
			}
		}
		found = append(found, s)
	}
	if len(found) == 0 {
		return []source{{path: path, err: errors.New("it holds no .json file")}}
	}
	return found
}

func trimExtension(name string) string {
	if ext := filepath.Ext(name); strings.EqualFold(ext, ".json") {
		return strings.TrimSuffix(name, ext)
	}
	return name
}

func (s source) read() (report, error) {
	if s.err != nil {
		return report{}, s.err
	}
	file, err := os.Open(s.path)
	if err != nil {
		return report{}, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxReport+1))
	if err != nil {
		return report{}, err
	}
	if len(data) > maxReport {
		return report{}, fmt.Errorf("it is larger than %d MiB", maxReport>>20)
	}
	return parse(data)
}

// reason words an error without the path, which is shown beside it.
func reason(err error) string {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	return err.Error()
}
