package mirror

import (
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"strings"

	"github.com/saltup/saltup/internal/repo"
	"github.com/saltup/saltup/internal/text"
)

const rpmMetadata = repo.RPMsPath + "/repodata"

// rpmLocation is how repomd.xml and the list of packages both describe a file.
type rpmLocation struct {
	Checksum struct {
		Type string `xml:"type,attr"`
		Sum  string `xml:",chardata"`
	} `xml:"checksum"`
	Location struct {
		Href string `xml:"href,attr"`
	} `xml:"location"`
}

func (l rpmLocation) file(size string) repo.File {
	algorithm := strings.ToLower(l.Checksum.Type)
	if algorithm == "sha" {
		algorithm = "sha1"
	}
	return listedFile(repo.RPMsPath+"/"+strings.TrimPrefix(l.Location.Href, "./"), size, algorithm, l.Checksum.Sum)
}

// readRPMIndex reads repomd.xml, which has the digests of the lists, which have the digests of the rpms. Each rpm
// carries its own signature, which dnf checks when it installs it.
func (j *Job) readRPMIndex(ctx context.Context) (*packageIndex, error) {
	x := newPackageIndex(repo.RPM, rpmMetadata)
	top, err := j.getTop(ctx, rpmMetadata+"/repomd.xml")
	if err != nil {
		return nil, err
	}
	x.top = []page{top}
	if err := j.readRPMSignature(ctx, x); err != nil {
		return nil, err
	}
	var repomd struct {
		Data []struct {
			rpmLocation
			Type string `xml:"type,attr"`
			Size string `xml:"size"`
		} `xml:"data"`
	}
	if err := xml.Unmarshal(top.content, &repomd); err != nil {
		return nil, j.refuseIndex(top.path, err)
	}
	var primary repo.File
	for _, data := range repomd.Data {
		part := data.file(data.Size)
		if err := checkListing(part, rpmMetadata); err != nil {
			return nil, j.refuseIndex(top.path, err)
		}
		if x.parts = appendNew(x.parts, part); data.Type == "primary" {
			primary = part
		}
	}
	if primary.Path == "" {
		return nil, j.refuseIndex(top.path, errors.New("it names no list of packages"))
	}
	list, err := j.readList(ctx, x, primary)
	if err != nil {
		return nil, err
	}
	if x.packages, err = parsePrimary(list); err != nil {
		return nil, j.refuseIndex(primary.Path, err)
	}
	return x, nil
}

// readRPMSignature checks and keeps the signature on repomd.xml, if there is one. Salt's instructions for dnf do not
// ask for it, so a repository may lack it.
func (j *Job) readRPMSignature(ctx context.Context, x *packageIndex) error {
	key, err := j.signingKey(ctx)
	if err != nil {
		return err
	}
	repomd := x.top[0]
	signature, err := j.getTop(ctx, repomd.path+".asc")
	if isAbsent(err) {
		return nil
	} else if err != nil {
		return err
	}
	if err := key.VerifyDetached(repomd.content, signature.content); err != nil {
		return j.refuseIndex(repomd.path, err)
	}
	// zypper looks for the key beside the signature.
	x.top = append(x.top, signature, page{repomd.path + ".key", key.Armored})
	return nil
}

func parsePrimary(list []byte) ([]listedPackage, error) {
	var primary struct {
		Packages []struct {
			rpmLocation
			Name    string `xml:"name"`
			Arch    string `xml:"arch"`
			Version struct {
				Version string `xml:"ver,attr"`
				Release string `xml:"rel,attr"`
			} `xml:"version"`
			Size struct {
				Package string `xml:"package,attr"`
			} `xml:"size"`
		} `xml:"package"`
	}
	if err := xml.Unmarshal(list, &primary); err != nil {
		return nil, err
	}
	var packages []listedPackage
	for _, entry := range primary.Packages {
		p := listedPackage{
			name: entry.Name, version: entry.Version.Version + "-" + entry.Version.Release,
			arch: archSpellings[entry.Arch], file: entry.file(entry.Size.Package),
		}
		if !p.isWanted() || (p.arch == "" && entry.Arch != "noarch") {
			continue
		}
		if err := checkListing(p.file, repo.RPMsPath); err != nil {
			return nil, fmt.Errorf("in the entry of %s, %w", text.Safe(p.name), err)
		}
		packages = append(packages, p)
	}
	return packages, nil
}
