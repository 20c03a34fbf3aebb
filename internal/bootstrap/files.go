package bootstrap

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saltup/saltup/installers"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/saltconf"
	"github.com/saltup/saltup/internal/text"
)

// These are the modes that the script gives to the files that it places.
const (
	privateKeyMode fs.FileMode = 0o400
	publicKeyMode  fs.FileMode = 0o664
	configMode     fs.FileMode = 0o644
)

// supplied lists the files that -c may hold, and where they go. A file whose row has
// no mode keeps the mode that it came with.
var supplied = []struct {
	name, dir, role string
	mode            fs.FileMode
}{
	{"grains", "", salt.Minion, 0},
	{"minion", "", salt.Minion, 0},
	{"minion.pem", "pki/minion", salt.Minion, privateKeyMode},
	{"minion.pub", "pki/minion", salt.Minion, publicKeyMode},
	{"master_sign.pub", "pki/minion", salt.Minion, publicKeyMode},
	{"master", "", salt.Master, 0},
	{"master.pem", "pki/master", salt.Master, privateKeyMode},
	{"master.pub", "pki/master", salt.Master, publicKeyMode},
}

// jsonOptions maps a configuration file to the option that replaces it.
var jsonOptions = map[string]rune{salt.Minion: 'j', salt.Master: 'J'}

func (t *translation) force() bool { return t.has('F') || t.has('C') }

func (t *translation) add(file installers.File) { t.request.Files = append(t.request.Files, file) }

func (t *translation) readFiles(ctx context.Context) error {
	if t.value('c') == "" && t.value('k') == "" && t.has('K') {
		t.warnOfNoEffect("-K", "it is for the files of -c and -k")
	}
	if t.has('F') && t.value('c')+t.value('k')+t.value('j')+t.value('J') == "" {
		t.warnOfNoEffect("-F", "it is for the files of -c, -k, -j and -J")
	}
	for _, read := range []func() error{
		t.readMaster, t.readID,
		func() error { return t.readJSON(salt.Minion) },
		func() error { return t.readJSON(salt.Master) },
		func() error { return t.readConfig(ctx) },
		t.readSeeds,
	} {
		if err := read(); err != nil {
			return err
		}
	}
	t.warnOfOtherID()
	return nil
}

// warnOfOtherID warns when -i will be ignored. It writes minion_id, which Salt reads only if no configuration file sets id.
func (t *translation) warnOfOtherID() {
	config := saltconf.Read(t.h, t.etcDir, salt.Minion)
	id, where := strings.TrimSpace(t.value('i')), config.Where("id")
	replaced := slices.ContainsFunc(t.request.Files, func(f installers.File) bool { return f.Overwrite && f.Path == where.Path })
	if other := config.String("id"); id != "" && other != "" && other != id && !replaced {
		t.warnOfNoEffect("-i", fmt.Sprintf("%s sets the id to %q, which wins over minion_id; remove that line", where, other))
	}
}

// write adds a file whose contents come from the command line.
func (t *translation) write(name, role string, data []byte, bak bool) {
	file := installers.File{Path: filepath.Join(t.etcDir, name), Data: data, Mode: configMode, Overwrite: true, Bak: bak, Role: role}
	// A file that was made private, for the secrets in it, stays so.
	if info, err := t.h.Stat(file.Path); err == nil {
		file.Mode = info.Mode().Perm()
	}
	t.add(file)
}

func (t *translation) readMaster() error {
	address := strings.TrimSpace(t.value('A'))
	if t.has('Q') {
		if address != "" && address != "127.0.0.1" {
			t.warnOfNoEffect("-A", "with -Q the master is 127.0.0.1")
		}
		address = "127.0.0.1"
	}
	if address == "" {
		return nil
	}
	master, err := masterSetting(address)
	if err != nil {
		return fmt.Errorf("-A: %w", err)
	}
	t.write("minion.d/99-master-address.conf", salt.Minion, saltconf.Encode(map[string]any{"master": master}), false)
	return nil
}

// masterSetting also takes "[a, b]": the script writes the value unquoted,
// which people use to name several masters.
func masterSetting(address string) (any, error) {
	_, err := saltconf.ParseMaster(address)
	if err == nil || !strings.HasPrefix(address, "[") || !strings.HasSuffix(address, "]") {
		return address, err
	}
	masters := strings.Split(address[1:len(address)-1], ",")
	for i, master := range masters {
		masters[i] = strings.Trim(master, ` "'`)
		if _, err := saltconf.ParseMaster(masters[i]); err != nil {
			return nil, err
		}
	}
	return masters, nil
}

func (t *translation) readID() error {
	// Salt reads the first line of the file, and strips it.
	id := strings.TrimSpace(t.value('i'))
	if id == "" {
		return nil
	}
	if !salt.IsMinionID(id) {
		return fmt.Errorf("-i: %q cannot be a minion's id: the master uses it as a file name, so give one line of text without a slash", id)
	}
	t.write("minion_id", salt.Minion, []byte(id+"\n"), false)
	return nil
}

func (t *translation) readJSON(role string) error {
	letter := jsonOptions[role]
	if t.value(letter) == "" {
		return nil
	}
	document := text.Decode([]byte(t.value(letter)))
	data, err := saltconf.FromJSON(document)
	if err != nil {
		// The script pastes the value into a Python string, so it also takes JSON
		// that was escaped once more.
		if again, againErr := saltconf.FromJSON(strings.NewReplacer(`\\`, `\`, `\"`, `"`).Replace(document)); againErr == nil {
			data, err = again, nil
		}
	}
	if err != nil {
		return fmt.Errorf(`-%c: %w; give a JSON object, such as '{"log_level": "info"}'`, letter, err)
	}
	t.write(role, role, data, !t.force())
	return nil
}

func (t *translation) readSeeds() error {
	dir := t.value('k')
	if dir == "" {
		return nil
	}
	from, err := openDirectory(t.h, dir)
	if err != nil {
		return fmt.Errorf("-k: %w", err)
	}
	seeded := false
	for _, name := range from.names(".", "") {
		found, err := t.take(from, name, installers.File{Path: "pki/master/minions/" + name, Mode: publicKeyMode}, t.has('K'))
		if err != nil {
			return fmt.Errorf("-k: %w", err)
		}
		seeded = seeded || found
	}
	if seeded {
		return nil
	}
	// A first run has moved the keys away, and the same line must work twice.
	if accepted, _ := t.h.ReadDir(filepath.Join(t.etcDir, "pki/master/minions")); len(accepted) > 0 {
		t.warnOfNoEffect("-k", from.shown+" holds no keys; the master keeps those that it has accepted")
		return nil
	}
	return fmt.Errorf("-k: %s holds no minion keys: put each public key there under its minion's id", from.shown)
}

func (t *translation) readConfig(ctx context.Context) (err error) {
	if t.value('c') == "" {
		return nil
	}
	from, err := t.openConfig(ctx, t.value('c'))
	if err != nil {
		return fmt.Errorf("-c: %w", err)
	}
	defer from.close()
	before := len(t.request.Files)
	if err := errors.Join(t.takeSupplied(from), t.takeCloud(from)); err != nil {
		return fmt.Errorf("-c: %w", err)
	}
	if len(t.request.Files) == before {
		t.warnOfNoEffect("-c", from.shown+" holds no configuration or keys for these roles")
	}
	return nil
}

func (t *translation) takeSupplied(from source) error {
	wanted := map[string]bool{salt.Minion: t.minion() || t.has('C'), salt.Master: t.masterSide() || t.value('J') != ""}
	for _, s := range supplied {
		if (!wanted[s.role] && s.name != "grains") || t.value(jsonOptions[s.name]) != "" {
			continue
		}
		file := installers.File{Path: filepath.Join(s.dir, s.name), Mode: s.mode, Role: s.role}
		if _, err := t.take(from, s.name, file, t.has('K')); err != nil {
			return err
		}
	}
	return nil
}

// takeCloud copies the files named cloud*, and those directly inside such directories. It never moves them.
func (t *translation) takeCloud(from source) error {
	if !t.has('L') {
		return nil
	}
	for _, top := range from.names(".", "cloud") {
		for _, name := range append(from.names(top, ""), top) {
			if _, err := t.take(from, name, installers.File{Path: name}, true); err != nil {
				return err
			}
		}
	}
	return nil
}

// take adds a source's file, if it has one of that name. The Path of file is
// relative to the configuration directory.
func (t *translation) take(from source, name string, file installers.File, keep bool) (found bool, err error) {
	data, mode, found, err := from.read(name)
	if !found {
		return false, err
	}
	// The script makes pki itself private too. saltup does not, because that locks out a master that is not root.
	for dir := filepath.Dir(file.Path); strings.HasPrefix(dir, "pki/"); dir = filepath.Dir(dir) {
		file.PrivateDirs = slices.Insert(file.PrivateDirs, 0, filepath.Join(t.etcDir, dir))
	}
	file.Path, file.Data, file.Overwrite = filepath.Join(t.etcDir, file.Path), data, t.force()
	if file.Mode == 0 {
		// The script moves a file, which keeps its mode, or copies it, which applies the umask.
		// saltup does the same, but never leaves a file writable by all.
		if file.Mode = mode &^ 0o002; keep {
			file.Mode &^= 0o022
		}
	}
	if !keep && from.movable(name, file.Path) {
		file.Source = filepath.Join(from.dir, name)
	}
	t.add(file)
	return true, nil
}
