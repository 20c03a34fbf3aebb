package mirror

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/clearsign"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"

	"github.com/saltup/saltup/internal/repo"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/wheels/wheeltest"
)

// upstream is a small repository with the layout of Salt's, and a package index under /simple.
type upstream struct {
	*httptest.Server
	signer *openpgp.Entity

	mu    sync.Mutex
	files map[string][]byte
	// intercept answers a request in place of the repository, when it returns true.
	intercept func(http.ResponseWriter, *http.Request) bool
	requests  []string
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var zstdEncoder = must(zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1)))

func newUpstream(t *testing.T, releases ...string) *upstream {
	u := &upstream{files: map[string][]byte{}}
	u.changeKey()
	u.publish(releases...)
	u.Server = httptest.NewServer(u)
	t.Cleanup(u.Close)
	return u
}

func (u *upstream) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if !strings.HasPrefix(r.URL.Path, "/api/") {
		u.requests = append(u.requests, strings.TrimSpace(path.Base(r.URL.Path)+" "+r.Header.Get("Range")))
	}
	if u.intercept != nil && u.intercept(w, r) {
		return
	}
	if content, ok := u.files[r.URL.Path[1:]]; ok {
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
	} else {
		http.NotFound(w, r)
	}
}

// downloads returns the archives, packages and wheels that were asked for since the last call.
func (u *upstream) downloads() []string {
	u.mu.Lock()
	defer u.mu.Unlock()
	requests := u.requests
	u.requests = nil
	return slices.DeleteFunc(requests, func(request string) bool {
		name, _, _ := strings.Cut(request, " ")
		return !slices.Contains([]string{".deb", ".rpm", ".whl"}, path.Ext(name)) && !strings.HasSuffix(name, ".tar.xz")
	})
}

func (u *upstream) changeKey() {
	u.signer = must(openpgp.NewEntity("test", "", "", &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA}))
	var key bytes.Buffer
	_ = u.signer.Serialize(&key)
	u.files[repo.KeyPath] = key.Bytes()
}

func (u *upstream) fingerprint() string { return fmt.Sprintf("%X", u.signer.PrimaryKey.Fingerprint) }

func (u *upstream) addWheel(filename string, requires ...string) {
	project, _, _ := strings.Cut(filename, "-")
	wheel := wheeltest.Build(filename, requires...)
	u.files["files/"+filename] = wheel
	page := "simple/" + project + "/"
	u.files[page] = fmt.Appendf(u.files[page], `<a href="/files/%s#sha256=%x">x</a>`, filename, sha256.Sum256(wheel))
}

// publish makes the indexes list exactly these releases, for both CPUs. The line 3006 has Python 3.10, the others 3.14.
func (u *upstream) publish(releases ...string) {
	var listing, primary, release string
	for _, arch := range []string{"amd64", "arm64"} {
		var packages string
		for _, version := range releases {
			tree := saltTree(version)
			if !salt.IsDevelopmentBuild(version) {
				cpu := strings.Replace(arch, "amd64", "x86_64", 1)
				name := fmt.Sprintf("%s/%s/salt-%[2]s-onedir-linux-%s.tar.xz", repo.OnedirsPath, version, cpu)
				u.files[name] = compress(tarOf("salt/", tree), func(w io.Writer) io.WriteCloser {
					return must(xz.WriterConfig{DictCap: 4096}.NewWriter(w))
				})
				u.files[name+".sha256"] = fmt.Appendf(nil, "%x", sha256.Sum256(u.files[name]))
				listing += `<a href="` + version + `/">`
			}
			version = strings.Replace(version, "rc", "~rc", 1)
			for _, name := range []string{"salt-common", "salt-minion", "salt-dbg"} {
				file, deb := fmt.Sprintf("pool/%s_%s_%s.deb", name, version, arch), debOf(tree)
				u.files[repo.DebsPath+"/"+file] = deb
				packages += fmt.Sprintf("Package: %s\nVersion: %s\nArchitecture: %s\nDescription: Salt\n more: of it\n"+
					"Filename: %s\nSize: %d\nSHA256: %x\n\n",
					name, version, arch, file, len(deb), sha256.Sum256(deb))
			}
			for _, name := range []string{"salt", "salt-minion", "salt-debuginfo"} {
				file, rpm := fmt.Sprintf("%s-%s-0.%s.rpm", name, version, machineNames[arch]), rpmOf(tree)
				u.files[repo.RPMsPath+"/"+file] = rpm
				primary += fmt.Sprintf(`<package><name>%s</name><arch>%s</arch><version epoch="0" ver="%s" rel="0"/>
					<checksum type="sha">%x</checksum><size package="%d"/><location href="%s"/></package>`,
					name, machineNames[arch], version, sha1.Sum(rpm), len(rpm), file)
			}
		}
		// As on many servers, the list is there only in its compressed form.
		list := "main/binary-" + arch + "/Packages"
		u.files[aptSuite+"/"+list+".gz"] = gzipped([]byte(packages))
		for name, content := range map[string][]byte{list: []byte(packages), list + ".gz": gzipped([]byte(packages))} {
			release += fmt.Sprintf(" %x %d %s\n", sha256.Sum256(content), len(content), name)
		}
	}
	u.files[repo.OnedirsPath+"/"] = []byte(listing)
	u.signRelease("Suite: stable\nSHA256:\n" + release)
	repomd := `<?xml version="1.0"?><repomd>`
	for _, part := range [][2]string{{"primary", "<metadata>" + primary + "</metadata>"}, {"filelists", listing}} {
		packed := zstdEncoder.EncodeAll([]byte(part[1]), nil)
		name := fmt.Sprintf("repodata/%x-%s.xml.zst", sha256.Sum256(packed), part[0])
		u.files[repo.RPMsPath+"/"+name] = packed
		repomd += fmt.Sprintf(`<data type="%s"><checksum type="sha256">%x</checksum><location href="%s"/></data>`,
			part[0], sha256.Sum256(packed), name)
	}
	u.files[rpmMetadata+"/repomd.xml"] = []byte(repomd + "</repomd>")
	u.files[rpmMetadata+"/repomd.xml.asc"] = u.detachedSignature(u.files[rpmMetadata+"/repomd.xml"])
}

func (u *upstream) signRelease(release string) {
	u.files[aptSuite+"/InRelease"] = compress([]byte(release), func(w io.Writer) io.WriteCloser {
		return must(clearsign.Encode(w, u.signer.PrivateKey, nil))
	})
}

func (u *upstream) detachedSignature(content []byte) []byte {
	var signature bytes.Buffer
	_ = openpgp.ArmoredDetachSign(&signature, u.signer, bytes.NewReader(content), nil)
	return signature.Bytes()
}

// saltTree returns the files of a release that say which Python it has, and what it bundles.
func saltTree(version string) map[string]string {
	python := "3.14"
	if strings.HasPrefix(version, "3006") {
		python = "3.10"
	}
	site := "lib/python" + python + "/site-packages/"
	return map[string]string{
		"include/python" + python + "/patchlevel.h":      `#define PY_VERSION  "` + python + `.7"`,
		site + "relenv/runtime.py":                       "#",
		site + "salt-" + version + ".dist-info/METADATA": wheeltest.Metadata("salt-" + version),
		site + "requests-2.31.dist-info/METADATA":        wheeltest.Metadata("requests-2.31"),
	}
}

func compress(content []byte, newWriter func(io.Writer) io.WriteCloser) []byte {
	var packed bytes.Buffer
	w := newWriter(&packed)
	must(w.Write(content))
	must(0, w.Close())
	return packed.Bytes()
}

func gzipped(content []byte) []byte {
	return compress(content, func(w io.Writer) io.WriteCloser { return must(gzip.NewWriterLevel(w, gzip.HuffmanOnly)) })
}

func tarOf(top string, tree map[string]string) []byte {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for _, name := range slices.Sorted(maps.Keys(tree)) {
		must(0, w.WriteHeader(&tar.Header{Name: top + name, Size: int64(len(tree[name]))}))
		must(io.WriteString(w, tree[name]))
	}
	must(0, w.Close())
	return archive.Bytes()
}

func padded(content []byte, alignment int) []byte {
	return append(content, make([]byte, (alignment-len(content)%alignment)%alignment)...)
}

func debOf(tree map[string]string) []byte {
	deb := []byte("!<arch>\n")
	for _, member := range [][2]string{{"debian-binary", "2.0"}, {"data.tar.gz", string(gzipped(tarOf("./opt/saltstack/salt/", tree)))}} {
		deb = padded(fmt.Appendf(deb, "%-48s%-10d`\n%s", member[0], len(member[1]), member[1]), 2)
	}
	return deb
}

func rpmOf(tree map[string]string) []byte {
	var files []byte
	for _, name := range append(slices.Sorted(maps.Keys(tree)), "") {
		content := tree[name]
		if name = "./opt/saltstack/salt/" + name; content == "" {
			name = "TRAILER!!!"
		}
		files = padded(fmt.Appendf(files, "070701%048x%08x%032x%08x%08x%s\x00", 0, len(content), 0, len(name)+1, 0, name), 4)
		files = padded(append(files, content...), 4)
	}
	// Each header has one entry of 16 bytes, and 3 bytes of data.
	header := append(must(binary.Append(nil, binary.BigEndian, []uint32{0x8eade801, 0, 1, 3})), make([]byte, 19)...)
	return slices.Concat(make([]byte, 96), padded(slices.Clone(header), 8), header, gzipped(files))
}
