package pkgmgr

import (
	"compress/gzip"
	"context"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/record"
)

// contentsDriver is a driver that can list the files of packages with their digests. dpkg's are read through Dpkg, and
// apk cannot.
type contentsDriver interface {
	contents(ctx context.Context, paths []string) []record.Set
}

// ContentsOfOwners returns the records of the packages that own some paths. It leaves out configuration files, and
// files that the package manager was told not to install.
func ContentsOfOwners(ctx context.Context, m Manager, paths ...string) []record.Set {
	if own, ok := m.(manager); ok && len(paths) > 0 {
		if d, ok := own.driver.(contentsDriver); ok {
			return d.contents(ctx, paths)
		}
	}
	return nil
}

// setsByName collects files under their packages, in the order in which those first come.
type setsByName []record.Set

func (s *setsByName) add(name, installedAt string, file record.File) {
	i := slices.IndexFunc(*s, func(set record.Set) bool { return set.Package == name })
	if i < 0 {
		seconds, _ := strconv.ParseInt(installedAt, 10, 64)
		i, *s = len(*s), append(*s, record.Set{Package: name, Written: time.Unix(seconds+1, 0)})
	}
	(*s)[i].Files = append((*s)[i].Files, file)
}

func (r rpmDatabase) contents(ctx context.Context, paths []string) []record.Set {
	const format = `--qf=[%{=NAME}\t%{=INSTALLTIME}\t%{FILESTATES}\t%{FILEFLAGS:fflags}\t%{FILESIZES}\t%{FILEDIGESTS}\t%{FILENAMES}\n]`
	var sets setsByName
	// A package is listed again for each further path that it owns.
	seen := map[string]bool{}
	for line := range strings.SplitSeq(r.query(ctx, append([]string{"-qf", format}, paths...)...), "\n") {
		// The state 0 is a file that is installed and not replaced. The flag c marks configuration, and g a ghost.
		cells := strings.SplitN(line, "\t", 7)
		if len(cells) < 7 || cells[2] != "0" || strings.ContainsAny(cells[3], "cg") || cells[5] == "" || seen[line] {
			continue
		}
		seen[line] = true
		size, _ := strconv.ParseInt(cells[4], 10, 64)
		sets.add(cells[0], cells[1], record.File{Path: cells[6], Size: size, Digest: cells[5]})
	}
	return sets
}

func (p pkg) contents(ctx context.Context, paths []string) []record.Set {
	var sets setsByName
	for _, release := range unique(column(p.ask(ctx, append([]string{"which", "-q"}, paths...)...).Stdout)) {
		for line := range strings.SplitSeq(p.ask(ctx, "query", "%n %t %Fs %Fp", release).Stdout, "\n") {
			// A digest starts with its kind, and "1$" is SHA-256 in hexadecimal.
			if cells := strings.SplitN(line, " ", 4); len(cells) == 4 {
				digest, known := strings.CutPrefix(cells[2], "1$")
				if !known {
					digest = ""
				}
				sets.add(cells[0], cells[1], record.File{Path: cells[3], Size: record.UnknownSize, Digest: digest})
			}
		}
	}
	return sets
}

func (p pacman) contents(ctx context.Context, paths []string) (sets []record.Set) {
	owners := unique(column(p.ask(ctx, append([]string{"-Qoq"}, paths...)...).Stdout))
	if len(owners) == 0 {
		return nil
	}
	versions, skipped := p.installed(ctx, owners), p.noExtract()
	for _, name := range owners {
		dir := pacmanDir + "/local/" + name + "-" + versions[name]
		set := record.Set{Package: name, Files: readMtree(p.h, dir+"/mtree")}
		set.Files = slices.DeleteFunc(set.Files, func(file record.File) bool { return skipped(file.Path) })
		if info, err := p.h.Stat(dir + "/desc"); err == nil {
			set.Written = info.ModTime()
		}
		sets = append(sets, set)
	}
	return sets
}

// noExtract returns a test for the files that pacman.conf keeps out, or that lie in a directory which it keeps out.
func (p pacman) noExtract() func(file string) bool {
	var patterns []string
	for line := range strings.Lines(p.h.ReadText("/etc/pacman.conf")) {
		if key, value, _ := strings.Cut(line, "="); strings.TrimSpace(key) == "NoExtract" {
			patterns = append(patterns, strings.Fields(value)...)
		}
	}
	return func(file string) bool {
		for ; len(file) > 1; file = path.Dir(file) {
			if slices.ContainsFunc(patterns, func(pattern string) bool { ok, _ := path.Match(pattern, file[1:]); return ok }) {
				return true
			}
		}
		return false
	}
}

// readMtree reads lines such as "./usr/bin/x time=1.0 size=12 sha256digest=…", which write a space in a path as \040.
func readMtree(h *host.Host, file string) (files []record.File) {
	compressed, err := h.Open(file)
	if err != nil {
		return nil
	}
	defer func() { _ = compressed.Close() }()
	reader, err := gzip.NewReader(compressed)
	if err != nil {
		return nil
	}
	content, _ := io.ReadAll(io.LimitReader(reader, 64<<20))
	for line := range strings.Lines(string(content)) {
		words := strings.Fields(line)
		if len(words) == 0 || !strings.HasPrefix(words[0], "./") || strings.HasPrefix(words[0], "./.") {
			continue
		}
		entry := record.File{Size: record.UnknownSize}
		entry.Path, _ = strconv.Unquote(`"` + words[0][1:] + `"`)
		for _, word := range words[1:] {
			switch key, value, _ := strings.Cut(word, "="); key {
			case "size":
				entry.Size, _ = strconv.ParseInt(value, 10, 64)
			case "sha256digest":
				entry.Digest = value
			}
		}
		if entry.Path != "" && entry.Digest != "" {
			files = append(files, entry)
		}
	}
	return files
}
