package preflight

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/preflight/uses"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/saltconf"
	"github.com/saltup/saltup/internal/sls"
	"github.com/saltup/saltup/internal/text"
)

// tree is a folder or a file to read, with what is known of its content.
type tree struct {
	path string
	// named is true when the user gave this very path.
	named bool
	// pillar is true for pillar data, whose keys are never states.
	pillar bool
	// loader is set inside a folder of custom modules, such as _states.
	loader string
}

func namedTrees(paths []string) []tree {
	trees := make([]tree, len(paths))
	for i, path := range paths {
		trees[i] = tree{path: path, named: true}
	}
	return trees
}

// CheckStates returns an *InputError unless each path exists. One that may not be read is judged later, as a finding.
func CheckStates(h *host.Host, paths []string) error {
	for _, path := range paths {
		switch _, err := h.Stat(path); {
		case errors.Is(err, fs.ErrNotExist):
			return badInput("the states %q do not exist: name a folder of states, or a state file", path)
		case err != nil && !isDenied(err):
			return badInput("cannot read the states: %w", err)
		}
	}
	return nil
}

func (s *survey) readTrees(ctx context.Context, trees []tree) error {
	for _, t := range trees {
		if t.named {
			s.provided.addAbove(t.path)
		}
		s.read(ctx, t)
	}
	return ctx.Err()
}

// read follows links, as Salt's file server does.
func (s *survey) read(ctx context.Context, t tree) {
	h := s.machine.host
	info, err := h.Stat(t.path)
	if err != nil {
		if isDenied(err) || isSLS(t.path) {
			s.cannotRead(saltconf.Position{Path: t.path}, err)
		}
		return
	}
	if resolved, err := h.Resolve(t.path); err == nil {
		if resolved, _ = filepath.Abs(resolved); s.visited[resolved] {
			return
		}
		s.visited[resolved] = true
	}
	if !info.IsDir() {
		s.readFile(t, info)
		return
	}
	entries, err := h.ReadDir(t.path)
	if err != nil {
		s.cannotRead(saltconf.Position{Path: t.path}, err)
	}
	switch name := filepath.Base(t.path); {
	case salt.IsLoader(name) && extensionModules.MatchString(filepath.Base(filepath.Dir(t.path))):
		t.loader = name
		s.provided.addFolder(t.loader, t.path)
	case name == "pillar" || name == "pillars":
		t.pillar = true
	case strings.HasPrefix(name, "_") && (salt.IsLoader(name[1:]) || name == "_utils"):
		t.loader = name[1:]
		s.provided.addFolder(t.loader, t.path)
	}
	for _, entry := range entries {
		if ctx.Err() == nil && !neverLoaded.MatchString(entry.Name()) {
			s.read(ctx, tree{path: filepath.Join(t.path, entry.Name()), pillar: t.pillar, loader: t.loader})
		}
	}
}

// extensionModules matches the usual names of a master's extension_modules, whose folders have no underscore.
var extensionModules = regexp.MustCompile(`^_?(?:ext|extensions?|extmods|ext(?:ension)?_modules)$`)

// neverLoaded matches the names of hidden files, backups and documentation, whose examples would count as uses.
var neverLoaded = regexp.MustCompile(`(?i)^[.#]|^(?:__pycache__|README|README\.txt|pillar\.example)$|` +
	`~$|\.(?:md|rst|adoc|bak|old|orig|rej|swp|pyc|dpkg-\w+|rpmsave|rpmnew)$`)

func isSLS(path string) bool { return strings.EqualFold(filepath.Ext(path), ".sls") }

func isMacros(path string) bool {
	return slices.Contains([]string{".jinja", ".jinja2", ".j2"}, strings.ToLower(filepath.Ext(path)))
}

func (s *survey) readFile(t tree, info fs.FileInfo) {
	// Most other files are only copied to minions, so one that is large or binary is no loss.
	matters := t.named || isSLS(t.path) || isMacros(t.path) || t.loader != "" && filepath.Ext(t.path) == ".py"
	limit := int64(saltconf.MaxSize)
	if t.named {
		limit = sls.MaxSize
	}
	data, err := s.contents(t, info, limit)
	if err != nil {
		if matters || isDenied(err) {
			s.cannotRead(saltconf.Position{Path: t.path}, err)
		}
		return
	}
	source, role := text.Decode(data), configurationRole(t.path)
	switch {
	case strings.Contains(source, "\x00"):
		if matters {
			s.cannotRead(saltconf.Position{Path: t.path}, errors.New("it is not text"))
		}
	case t.named && s.readRendered(t.path, data):
	case filepath.Ext(t.path) == ".py" && (t.loader != "" || t.named || strings.Contains(source, "__salt__")):
		s.record(t.path, uses.InModule(source, t.loader))
	case isSLS(t.path) && (t.pillar || filepath.Base(t.path) == "top.sls"):
		s.stateFiles++
		s.record(t.path, uses.InPillar(source))
	case role != "":
		s.record(t.path, uses.InConfiguration(source, role))
	case isMacros(t.path) && !t.pillar:
		s.record(t.path, uses.InMacros(source))
	case isSLS(t.path) || t.named:
		s.stateFiles++
		s.record(t.path, uses.InStates(source))
	default:
		s.record(t.path, uses.InTemplate(source))
	}
}

// contents reads a pipe only when the user named it: one that lies in a tree would block for ever.
func (s *survey) contents(t tree, info fs.FileInfo, limit int64) ([]byte, error) {
	tooLarge := fmt.Errorf("it is larger than %d MiB", limit>>20)
	if !info.Mode().IsRegular() && !t.named {
		return nil, errors.New("it is not a regular file")
	}
	if info.Size() > limit {
		return nil, tooLarge
	}
	file, err := s.machine.host.Open(t.path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	if n, err := data.ReadFrom(io.LimitReader(file, limit+1)); n > limit {
		return nil, tooLarge
	} else if err != nil {
		return nil, err
	}
	return data.Bytes(), nil
}

// rendered matches what only Salt's own output has: that of state.show_sls, show_highstate and show_lowstate.
var rendered = regexp.MustCompile(`(?m)(?:^[ -]*|")__sls__"?:|^\s*[{\[][\s\S]*"fun":`)

// readRendered reads a file if it is such output, and reports whether it was.
func (s *survey) readRendered(path string, data []byte) bool {
	if isSLS(path) || !strings.EqualFold(filepath.Ext(path), ".json") && !rendered.Match(data) {
		return false
	}
	file, err := sls.Parse(path, data)
	if fault, ok := errors.AsType[*saltconf.Error](err); ok {
		s.unread = append(s.unread, fault)
		return true
	} else if err != nil {
		return false
	}
	s.recordStates(path, sls.Compile(file))
	return true
}

// recordStates adds states that package sls has read. Each is written as SLS again, so that one reader finds the
// modules in its arguments.
func (s *survey) recordStates(path string, states []sls.State) {
	var all uses.Found
	for _, state := range states {
		var arguments []any
		for key, value := range state.Args {
			arguments = append(arguments, map[string]any{key: value})
		}
		source := "#!yaml\n" + string(saltconf.Encode(map[string]any{"id": map[string]any{state.Calls(): arguments}}))
		for _, use := range uses.InStates(source).Uses {
			if use.Line = state.Line; use.Loader != salt.RendererLoader {
				all.Uses = append(all.Uses, use)
			}
		}
	}
	s.stateFiles++
	s.record(path, all)
}
