package wheels

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/saltup/saltup/internal/fetch"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/text"
)

// MaxMetadata limits a METADATA file, which holds the project's whole README.
const MaxMetadata = 16 << 20

// Metadata is what a distribution says about itself.
type Metadata struct {
	// Project is the normalized name.
	Project        string `json:"project"`
	Version        string `json:"version"`
	RequiresPython string `json:"requires_python,omitempty"`
	// Requires holds its requirements as they are written, with their markers.
	Requires []string `json:"requires,omitempty"`
}

// ParseMetadata reads a METADATA file.
func ParseMetadata(data []byte) Metadata {
	header, _, _ := strings.Cut(text.Decode(data), "\n\n")
	first := func(name string) string { return append(python.MetadataFields(header, name), "")[0] }
	return Metadata{
		Project: python.Normalize(first("Name")), Version: first("Version"), RequiresPython: first("Requires-Python"),
		Requires: python.MetadataFields(header, "Requires-Dist"),
	}
}

// ReadMetadata reads the metadata of a wheel on this machine.
func ReadMetadata(file string) (Metadata, error) {
	archive, err := zip.OpenReader(file)
	if err != nil {
		return Metadata{}, err
	}
	defer archive.Close()
	for _, entry := range archive.File {
		if matched, _ := path.Match("*.dist-info/METADATA", entry.Name); !matched {
			continue
		}
		content, err := entry.Open()
		if err != nil {
			return Metadata{}, err
		}
		data, err := io.ReadAll(io.LimitReader(content, MaxMetadata))
		return ParseMetadata(data), errors.Join(err, content.Close())
	}
	return Metadata{}, errors.New("it has no METADATA file")
}

// metadata returns a wheel's metadata. It downloads the wheel only where the index does not serve that separately.
func (r *Resolver) metadata(ctx context.Context, w Wheel) (Metadata, error) {
	if known, ok := r.known[w.URL]; ok {
		return known, nil
	}
	var m Metadata
	if w.hasMetadataFile {
		data, err := r.index.client.Get(ctx, w.URL+".metadata", MaxMetadata)
		if err != nil && !fetch.Answered(err) {
			return Metadata{}, err
		}
		// An index that copies another's pages may promise the file and not have it.
		m = ParseMetadata(data)
	}
	if m.Project != w.Project {
		file, err := r.download(ctx, w)
		if err != nil {
			return Metadata{}, err
		}
		if m, err = ReadMetadata(file); err != nil {
			return Metadata{}, fmt.Errorf("%s from %s is not a wheel: %w", w.Filename, r.index, err)
		}
	}
	r.known[w.URL] = m
	return m, nil
}
