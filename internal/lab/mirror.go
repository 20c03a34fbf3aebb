package lab

import (
	"crypto/tls"
	"io"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// A Server is the mirror on a root's ports 80 and 443. It runs in the test's own process.
type Server struct {
	// Fingerprint is that of the key which signs the debs and rpms.
	Fingerprint string

	server *http.Server
	plain  http.Handler

	mu       sync.Mutex
	handler  http.Handler
	requests []string
}

func serve(r *Root, files string, opts Options) (*Server, error) {
	repositories, onedirs, err := opts.Salt.published(files)
	if err != nil {
		return nil, err
	}
	fingerprint, err := os.ReadFile(filepath.Join(repositories, "fingerprint"))
	if err != nil {
		return nil, err
	}
	certificate, err := tls.LoadX509KeyPair(filepath.Join(files, "tls/server.crt"), filepath.Join(files, "tls/server.key"))
	if err != nil {
		return nil, err
	}
	archives, err := newOnedirs(slices.Concat(onedirs, opts.Onedirs))
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	mux.Handle("/", http.FileServer(http.Dir(filepath.Join(files, "mirror"))))
	mux.Handle("/artifactory/", http.FileServer(http.Dir(filepath.Join(repositories, "mirror"))))
	archives.route(mux)

	s := &Server{Fingerprint: strings.TrimSpace(string(fingerprint)), plain: mux, handler: mux}
	s.server = &http.Server{Handler: s, ErrorLog: log.New(io.Discard, "", 0)}
	for _, address := range []string{"127.0.0.1:80", "127.0.0.1:443"} {
		l, err := r.Listen(address)
		if err != nil {
			s.server.Close()
			return nil, err
		}
		if strings.HasSuffix(address, ":443") {
			l = tls.NewListener(l, &tls.Config{Certificates: []tls.Certificate{certificate}})
		}
		go s.server.Serve(l) //nolint:errcheck // It only ever returns because of Close.
	}
	return s, nil
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	s.requests = append(s.requests, r.Method+" "+r.URL.Path)
	handler := s.handler
	s.mu.Unlock()
	handler.ServeHTTP(w, r)
}

// Wrap puts a handler in front of the mirror, to inject faults or serve more.
// It replaces the last one; nil leaves the plain mirror.
func (s *Server) Wrap(wrap func(next http.Handler) http.Handler) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.handler = s.plain
	if wrap != nil {
		s.handler = wrap(s.plain)
	}
}

// Requests returns the requests since the last call, each as "GET /path".
func (s *Server) Requests() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	requests := s.requests
	s.requests = nil
	return requests
}

// Downloads is Requests, but only those for an archive or a package.
func (s *Server) Downloads() []string {
	return slices.DeleteFunc(s.Requests(), func(request string) bool {
		return strings.Contains(request, "/api/") ||
			!slices.Contains([]string{".xz", ".deb", ".rpm", ".zst", ".whl"}, filepath.Ext(request))
	})
}
