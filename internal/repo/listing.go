package repo

import (
	"context"
	"encoding/json"
	"fmt"
	"html"
	"net/url"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/fetch"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/text"
)

// Versions returns the releases that the repository lists, oldest first. There
// is at least one.
func (r *Repo) Versions(ctx context.Context) ([]salt.Version, error) {
	if mirror, err := r.Manifest(ctx); err != nil {
		return nil, err
	} else if mirror != nil {
		var names []string
		for _, build := range mirror.Builds {
			names = append(names, build.Version)
		}
		if versions := releases(names); len(versions) > 0 {
			return versions, nil
		}
	}
	index := r.base + onedirPath + "/"
	if u, err := fetch.ParseURL(index); err == nil && u.Scheme == "file" {
		return folderVersions(u.Path)
	}
	data, apiErr := r.client.Get(ctx, r.base+storageAPI+onedirPath, maxListing)
	if apiErr != nil && !fetch.Answered(apiErr) {
		return nil, apiErr
	}
	if versions := parseListing(data); len(versions) > 0 {
		return versions, nil
	}
	data, err := r.client.Get(ctx, index, maxListing)
	if versions := parseListing(data); len(versions) > 0 {
		return versions, nil
	}
	switch {
	case apiErr != nil && fetch.CauseOf(apiErr) != fetch.NotFound && fetch.Answered(err):
		return nil, apiErr
	case fetch.CauseOf(err) == fetch.NotFound:
		return nil, &fetch.Error{Cause: fetch.NotFound, Err: err, Advice: checkLayout,
			Message: index + " answered HTTP 404 Not Found, so there is no list of Salt versions"}
	case err != nil:
		return nil, err
	case fetch.IsHTML(data):
		return nil, &fetch.Error{Cause: fetch.HTML, Advice: "if no proxy or login page is in the way, " + checkLayout,
			Message: "the HTML page at " + index + " lists no Salt version"}
	}
	return nil, noVersions(index)
}

const checkLayout = "check that the repository's URL is the folder above saltproject-generic"

func noVersions(where string) error {
	return &fetch.Error{Cause: fetch.NotFound, Message: where + " lists no Salt version", Advice: checkLayout}
}

func folderVersions(dir string) ([]salt.Version, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !os.IsNotExist(err) {
		return nil, fmt.Errorf("listing Salt's versions: %w", err)
	}
	var names []string
	for _, entry := range entries {
		if !entry.Type().IsRegular() {
			names = append(names, entry.Name())
		}
	}
	if versions := releases(names); len(versions) > 0 {
		return versions, nil
	}
	return nil, noVersions(dir)
}

var href = regexp.MustCompile(`(?i)\bhref\s*=\s*["']?([^"'\s>]+)`)

// parseListing reads the storage API's JSON, or any server's HTML index.
func parseListing(data []byte) []salt.Version {
	page := text.Decode(data)
	var listing struct {
		Children []struct {
			URI string
			// Folder is a boolean in some versions of Artifactory, and a string in others.
			Folder any
		}
	}
	var names []string
	if json.Unmarshal([]byte(page), &listing) == nil {
		for _, child := range listing.Children {
			if !strings.EqualFold(fmt.Sprint(child.Folder), "false") {
				names = append(names, path.Base(child.URI))
			}
		}
		return releases(names)
	}
	for _, match := range href.FindAllStringSubmatch(page, -1) {
		if link, err := url.Parse(html.UnescapeString(match[1])); err == nil {
			names = append(names, path.Base(link.Path))
		}
	}
	return releases(names)
}

// releases keeps the names that are spelled exactly as a release is, because an archive's URL is later built from that
// spelling. It drops the other folders that mirrors add, such as "latest" and "3006".
func releases(names []string) []salt.Version {
	var versions []salt.Version
	for _, name := range names {
		if v, err := salt.ParseVersion(name); err == nil && v.String() == name {
			versions = append(versions, v)
		}
	}
	slices.SortFunc(versions, salt.Version.Compare)
	return slices.Compact(versions)
}
