package e2e

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"log"
	"math/big"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/saltup/saltup/internal/lab"
)

// A downloadFault is met by an upgrade of an image. The next run meets none.
type downloadFault struct {
	// server replaces https://mirror.test, and env is added to the environment.
	server string
	env    []string
	// mirror answers every request, and archive the first few for the archive.
	mirror  http.HandlerFunc
	archive []http.HandlerFunc
	// cause is what the output must say.
	cause string
	// survived means that the first run succeeds all the same.
	survived bool
}

func TestDownloadFaults(t *testing.T) {
	t.Parallel()
	r := lab.Start(t, lab.Options{NoInit: true})
	oldImage(t, r, "/images/old")
	good := thinOnedir(t, r, lab.Latest)
	faults := networkFaults(t, r, good)
	addArchiveFaults(t, r, faults, good)

	// Each fault has its own folder of the mirror.
	mux := http.NewServeMux()
	r.Mirror.Wrap(func(http.Handler) http.Handler { return mux })
	r.Write(t, "/images/victim", "safe")
	// Several wait for seconds, so they all run at once, whatever -parallel allows.
	var all sync.WaitGroup
	for name, fault := range faults {
		all.Go(func() { t.Run(name, func(t *testing.T) { fault.meet(t, r, mux, name, good) }) })
	}
	all.Wait()
	if got := r.Sh(t, "cat /images/victim; stat -c ' %h' /images/victim"); got != "safe 1" {
		t.Errorf("an archive reached outside its target: %s", got)
	}
}

func (f downloadFault) meet(t *testing.T, r *lab.Root, mux *http.ServeMux, name string, good []byte) {
	var healed atomic.Bool
	var downloads atomic.Int32
	mux.HandleFunc("/"+name+"/", func(w http.ResponseWriter, request *http.Request) {
		handler := flatMirror(good)
		if !healed.Load() && f.mirror != nil {
			handler = f.mirror
		}
		if !healed.Load() && isArchive(request) && request.Method == http.MethodGet {
			if n := int(downloads.Add(1)); n <= len(f.archive) {
				handler = f.archive[n-1]
			}
		}
		handler(w, request)
	})
	image := "/images/" + name
	r.Must(t, "cp", "-a", "/images/old", image)
	upgrade := func(server string, env []string) lab.Result {
		return r.Run(t, slices.Concat([]string{"env"}, env, []string{"saltup"},
			installArgs("latest", "--method", "onedir", "--root", image, "--repo", server+"/"+name))...)
	}

	before := imageFiles(t, r, image)
	if f.server == "" {
		f.server = lab.Mirror
	}
	first := upgrade(f.server, f.env)
	if strings.Contains(first.Output(), "s3cret") {
		t.Errorf("the password is shown: %s", first)
	}
	if f.survived {
		first.Want(t, 0, f.cause)
	} else {
		first.Want(t, 1, f.cause)
		wantSameFiles(t, before, imageFiles(t, r, image))
		healed.Store(true)
		upgrade(lab.Mirror, nil).Want(t, 0)
	}
	if python := r.Must(t, "readlink", image+onedirTop+"/bin/python3"); !strings.Contains(python, lab.Latest) {
		t.Errorf("the image still runs %s", python)
	}
	wantTidy(t, r, image)
	if odd := r.Sh(t, "find "+image+" -perm /6000 -o -type b -o -type c; grep -rl s3cret "+image+" || :"); odd != "" {
		t.Errorf("a device, a setuid bit or a password is in the image:\n%s", odd)
	}
}

func networkFaults(t *testing.T, r *lab.Root, good []byte) map[string]downloadFault {
	mirror := flatMirror(good)
	status := func(code int, retryAfter string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", retryAfter)
			w.WriteHeader(code)
		}
	}
	send := func(body []byte, end http.HandlerFunc) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Length", strconv.Itoa(len(good)))
			_, _ = w.Write(body)
			w.(http.Flusher).Flush()
			end(w, r)
		}
	}
	done := func(http.ResponseWriter, *http.Request) {}
	reset := func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }
	stall := func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }
	only := func(wanted func(*http.Request) bool) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if wanted(r) {
				mirror(w, r)
			} else {
				http.NotFound(w, r)
			}
		}
	}
	resumed := only(func(r *http.Request) bool { return r.Header.Get("Range") == "bytes=200-" })
	redirect := func(server string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, server+r.URL.Path, http.StatusFound) }
	}
	page := func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<!DOCTYPE html><title>Sign in</title>") }
	flipped := slices.Clone(good)
	flipped[100] ^= 1
	type answers = []http.HandlerFunc

	return map[string]downloadFault{
		"500":           {archive: answers{status(500, ""), status(503, "")}, cause: "HTTP 503", survived: true},
		"429":           {archive: answers{status(429, "2")}, cause: "retrying in 2.", survived: true},
		"reset":         {archive: answers{reset, reset}, cause: "cut off", survived: true},
		"stall":         {archive: answers{send(good[:200], stall), resumed}, cause: "stalled", survived: true},
		"cut":           {archive: answers{send(good[:200], reset), resumed}, cause: "cut off", survived: true},
		"range-ignored": {archive: answers{send(good[:200], reset), send(good, done)}, cause: "cut off", survived: true},
		"proxy":         {server: "http://far.test", env: []string{"http_proxy=http://other.test"}, cause: "plain http", survived: true},
		"ca-file":       {env: append(distrust(), "CURL_CA_BUNDLE=/lab/tls/ca.crt"), survived: true},
		"credentials": {server: "https://me:s3cret@mirror.test", archive: answers{redirect("https://other.test")}, survived: true,
			mirror: only(func(r *http.Request) bool {
				_, password, _ := r.BasicAuth()
				return (password == "s3cret") == (r.Host == "mirror.test")
			})},

		"500-for-ever":  {archive: slices.Repeat(answers{status(500, "")}, 10), cause: "HTTP 500"},
		"dns":           {server: "https://absent.test", cause: "cannot resolve the host name absent.test"},
		"refused":       {server: "https://mirror.test:444", cause: "connection refused"},
		"tls":           {env: distrust(), cause: "TLS certificate of mirror.test is not trusted"},
		"clock":         {server: serveFromTheFuture(t, r), cause: "clock"},
		"401":           {server: "https://me:s3cret@mirror.test", mirror: status(401, ""), cause: "HTTP 401"},
		"404":           {archive: answers{http.NotFound}, cause: "HTTP 404"},
		"html":          {archive: answers{page}, cause: "HTML page in place of"},
		"wrong-digest":  {archive: answers{send(flipped, done)}, cause: "wrong SHA-256"},
		"no-digest":     {mirror: only(func(r *http.Request) bool { return path.Ext(r.URL.Path) != ".sha256" }), cause: "--sha256"},
		"https-to-http": {archive: answers{redirect("http://mirror.test")}, cause: "not https"},
	}
}

func distrust() []string { return []string{"SSL_CERT_FILE=/dev/null", "SSL_CERT_DIR=/absent"} }

// serveFromTheFuture is how any server looks to a machine whose clock is years behind.
func serveFromTheFuture(t *testing.T, r *lab.Root) string {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{SerialNumber: big.NewInt(1), DNSNames: []string{"mirror.test"},
		NotBefore: time.Now().AddDate(5, 0, 0), NotAfter: time.Now().AddDate(6, 0, 0)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		t.Fatal(err)
	}
	listener, err := r.Listen("127.0.0.1:8443")
	if err != nil {
		t.Fatal(err)
	}
	server := &http.Server{Handler: http.NotFoundHandler(), ErrorLog: log.New(io.Discard, "", 0),
		TLSConfig: &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: private}}}}
	go func() { _ = server.ServeTLS(listener, "", "") }()
	t.Cleanup(func() { server.Close() })
	return "https://mirror.test:8443"
}

// addArchiveFaults adds archives that come with their right digests.
func addArchiveFaults(t *testing.T, r *lab.Root, faults map[string]downloadFault, good []byte) {
	holding := func(more ...tar.Header) http.HandlerFunc { return flatMirror(thinOnedir(t, r, lab.Latest, more...)) }
	link := func(kind byte, name, target string) tar.Header {
		return tar.Header{Typeflag: kind, Name: name, Linkname: target}
	}
	faults["dot-dot"] = downloadFault{mirror: holding(tar.Header{Name: "salt/../../../../victim"}), cause: "outside the target"}
	faults["absolute"] = downloadFault{mirror: holding(tar.Header{Name: "/images/victim"}), cause: "outside the target"}
	faults["through-link"] = downloadFault{
		mirror: holding(link(tar.TypeSymlink, "salt/out", "/images"), tar.Header{Name: "salt/out/victim"}),
		cause:  "through the symbolic link",
	}
	faults["hard-link"] = downloadFault{mirror: holding(link(tar.TypeLink, "salt/out", "/images/victim")), cause: "hard link"}
	faults["device-setuid"] = downloadFault{
		mirror: holding(
			tar.Header{Typeflag: tar.TypeChar, Name: "salt/null", Devmajor: 1, Devminor: 3},
			tar.Header{Name: "salt/su", Mode: 0o6755},
		),
		survived: true,
	}
	faults["huge"] = downloadFault{mirror: holding(tar.Header{Name: "salt/huge", Size: 5 << 30}), cause: "more than 4.0 GiB"}
	faults["many-files"] = downloadFault{mirror: manyFiles(), cause: "more than 200000 files"}

	// The block header follows the stream's 12 bytes, and its fifth byte sizes the dictionary.
	greedy := slices.Clone(good)
	greedy[16] = 36
	binary.LittleEndian.PutUint32(greedy[20:], crc32.ChecksumIEEE(greedy[12:20]))
	faults["dictionary"] = downloadFault{mirror: flatMirror(greedy), cause: "xz dictionary of 1.0 GiB"}

	// This archive is sound but not the one promised, and its Python would leave a trace.
	r.Write(t, "/srv/trap/salt/bin/python3", "#!/bin/sh\necho ran >/images/victim\n")
	r.Sh(t, "cp /srv/"+lab.Latest+"/salt/salt-* /srv/trap/salt")
	faults["unverified-code"] = downloadFault{archive: []http.HandlerFunc{flatMirror(thinOnedir(t, r, "trap"))}, cause: "wrong SHA-256"}
}

// manyFiles serves an archive that names one folder over and over.
func manyFiles() http.HandlerFunc {
	var entries, packed bytes.Buffer
	w := tar.NewWriter(&entries)
	for range 1000 {
		_ = w.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: "salt/"})
	}
	compressor := gzip.NewWriter(&packed)
	_, _ = entries.WriteTo(compressor)
	compressor.Close()
	return flatMirror(bytes.Repeat(packed.Bytes(), 201))
}
