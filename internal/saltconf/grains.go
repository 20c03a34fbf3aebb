package saltconf

import (
	"errors"
	"io/fs"
	"path/filepath"
)

// errRepeatedKey ends the message about a key that a mapping has twice.
var errRepeatedKey = errors.New("Salt refuses a repeated key") //nolint:staticcheck // Salt is a name.

// GrainsFile returns the path of the minion's file of static grains.
func (c *Config) GrainsFile() string { return filepath.Join(c.Dir, "grains") }

// GrainsError says why the minion gets no grains from its grains file. It is nil if the file is sound or absent.
func (c *Config) GrainsError() *Error {
	path := c.GrainsFile()
	if info, err := c.host.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	_, fault := c.parseFile(path)
	// Salt reads this one file with PyYAML's own loader, which takes a repeated key, and UTF-16.
	if fault == nil || errors.Is(fault, errRepeatedKey) || errors.Is(fault, errUTF16) || errors.Is(fault, fs.ErrPermission) {
		return nil
	}
	fault.Path = path
	return fault
}
