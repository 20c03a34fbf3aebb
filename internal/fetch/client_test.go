package fetch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// hasty returns a Client that waits a thousandth as long between attempts.
func hasty(o Options) *Client {
	c := New(o)
	c.patience.backoff /= 1000
	return c
}

func noise(n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

// serve answers the nth request with the nth handler, and all later ones with the last.
func serve(t *testing.T, handlers ...http.HandlerFunc) (url string, requests *atomic.Int32) {
	requests = new(atomic.Int32)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		handlers[min(int(requests.Add(1)), len(handlers))-1](w, r)
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.Start()
	t.Cleanup(server.Close)
	return server.URL, requests
}

func status(code int, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for i := 0; i < len(header); i += 2 {
			w.Header().Set(header[i], header[i+1])
		}
		w.WriteHeader(code)
	}
}

func ranged(data []byte) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(data))
	}
}

// whole ignores Range.
func whole(data []byte) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", strconv.Itoa(len(data)))
		_, _ = w.Write(data)
	}
}

// partial sends the first n bytes of next's body, and then runs end.
func partial(next http.HandlerFunc, n int, end http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		answer := httptest.NewRecorder()
		next(answer, r)
		for name, values := range answer.Header() {
			w.Header()[name] = values
		}
		w.WriteHeader(answer.Code)
		_, _ = w.Write(answer.Body.Next(n))
		w.(http.Flusher).Flush()
		if answer.Body.Len() > 0 {
			end(w, r)
		}
	}
}

func hangUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

func goSilent(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

func wantFault(t *testing.T, err error, cause Cause, words ...string) {
	t.Helper()
	if CauseOf(err) != cause {
		t.Fatalf("got cause %q (%v), want %q", CauseOf(err), err, cause)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Errorf("the message lacks %q: %v", word, err)
		}
	}
}

func TestRecovers(t *testing.T) {
	data := noise(100_000)
	cut := partial(ranged(data), 40_000, hangUp)
	wrongRange := func(w http.ResponseWriter, r *http.Request) {
		r.Header.Set("Range", "bytes=5-")
		ranged(data)(w, r)
	}
	chunked := func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(data) }
	for name, handlers := range map[string][]http.HandlerFunc{
		"5xx":                      {status(500), status(502), status(503), status(504), ranged(data)},
		"429":                      {status(429), ranged(data)},
		"reset before the answer":  {hangUp, ranged(data)},
		"silent before the answer": {goSilent, ranged(data)},
		"stall":                    {partial(ranged(data), 40_000, goSilent), ranged(data)},
		"cut, then 503":            {cut, status(503), ranged(data)},
		"cut without a length":     {partial(chunked, 40_000, hangUp), ranged(data)},
		"cut again and again":      {partial(ranged(data), 5_000, hangUp)},
		"range ignored":            {cut, partial(whole(data), 10_000, hangUp), whole(data)},
		"range refused":            {cut, status(416), whole(data)},
		"wrong range":              {cut, wrongRange, ranged(data)},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			url, _ := serve(t, handlers...)
			var notices []string
			c := hasty(Options{Notify: func(s string) { notices = append(notices, s) }})
			c.patience.stall = time.Second
			got, err := c.Get(t.Context(), url, 1<<20)
			if err != nil || !bytes.Equal(got, data) {
				t.Fatalf("got %d bytes, %v", len(got), err)
			}
			if len(notices) == 0 || !strings.Contains(notices[0], "retrying") {
				t.Errorf("notices: %q", notices)
			}
		})
	}
}

func TestResumesWhereItStopped(t *testing.T) {
	data := noise(100_000)
	tagged := func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("ETag", `"v1"`)
		ranged(data)(w, r)
	}
	url, _ := serve(t, partial(tagged, 40_000, hangUp), func(w http.ResponseWriter, r *http.Request) {
		if got := r.Header.Get("Range") + r.Header.Get("If-Range"); got != `bytes=40000-"v1"` {
			t.Errorf("resumed with %s", got)
		}
		tagged(w, r)
	})
	if got, err := hasty(Options{}).Get(t.Context(), url, 1<<20); err != nil || !bytes.Equal(got, data) {
		t.Fatalf("got %d bytes, %v", len(got), err)
	}
}

func TestAnyCutsGiveTheSameBytes(t *testing.T) {
	data := noise(20_000)
	rapid.Check(t, func(rt *rapid.T) {
		var handlers []http.HandlerFunc
		for _, n := range rapid.SliceOfN(rapid.IntRange(0, len(data)), 0, manyTries-1).Draw(rt, "cuts") {
			server := rapid.SampledFrom([]http.HandlerFunc{ranged(data), whole(data)}).Draw(rt, "server")
			handlers = append(handlers, partial(server, n, hangUp))
		}
		url, _ := serve(t, append(handlers, ranged(data))...)
		if got, err := hasty(Options{}).Get(t.Context(), url, 1<<20); err != nil || !bytes.Equal(got, data) {
			rt.Fatalf("got %d bytes, %v", len(got), err)
		}
	})
}

func TestSlowLinkAndSlowReaderAreNotStalls(t *testing.T) {
	t.Parallel()
	url, requests := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		for range 30 {
			fmt.Fprint(w, "x")
			w.(http.Flusher).Flush()
			time.Sleep(100 * time.Millisecond)
		}
	})
	c := hasty(Options{})
	c.patience.stall = time.Second
	body, _, err := c.Open(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	defer body.Close()
	time.Sleep(1200 * time.Millisecond)
	if got, err := io.ReadAll(body); err != nil || len(got) != 30 || requests.Load() != 1 {
		t.Fatalf("got %d bytes in %d requests, %v", len(got), requests.Load(), err)
	}
}

func TestGivesUp(t *testing.T) {
	data := noise(10_000)
	other := bytes.Repeat([]byte("x"), len(data))
	cut := partial(whole(data), 4_000, hangUp)
	for name, c := range map[string]struct {
		handlers []http.HandlerFunc
		cause    Cause
		word     string
		requests int32
	}{
		"401":             {[]http.HandlerFunc{status(401)}, Unauthorized, "401 Unauthorized; if it needs credentials", 1},
		"403":             {[]http.HandlerFunc{status(403)}, Unauthorized, "403", 1},
		"404":             {[]http.HandlerFunc{status(404)}, NotFound, "404 Not Found", 1},
		"407":             {[]http.HandlerFunc{status(407)}, Proxy, "proxy's user name", 1},
		"400":             {[]http.HandlerFunc{status(400)}, Status, "400", 1},
		"500 for ever":    {[]http.HandlerFunc{status(500)}, Status, "500 Internal Server Error (tried 6 times)", manyTries},
		"an hour to wait": {[]http.HandlerFunc{status(429, "Retry-After", "3600")}, Status, "1h0m0s", 1},
		"no progress":     {[]http.HandlerFunc{cut}, Cut, "cut off", manyTries},
		"other bytes":     {[]http.HandlerFunc{cut, whole(other)}, Changed, "changed on the server", 2},
		"other size":      {[]http.HandlerFunc{cut, ranged(data[:9_000])}, Changed, "changed on the server", 3},
		"redirect loop":   {[]http.HandlerFunc{status(302, "Location", "/again")}, Redirect, "more than 10", maxRedirects + 1},
		"to a file":       {[]http.HandlerFunc{status(302, "Location", "file:///absent")}, Redirect, "not https", 1},
		"too large":       {[]http.HandlerFunc{whole(noise(30_000))}, TooLarge, "limit", 1},
	} {
		t.Run(name, func(t *testing.T) {
			url, requests := serve(t, c.handlers...)
			_, err := hasty(Options{}).Get(t.Context(), url, 20_000)
			wantFault(t, err, c.cause, c.word)
			if requests.Load() != c.requests {
				t.Errorf("%d requests, want %d", requests.Load(), c.requests)
			}
		})
	}
}

func TestOnceDoesNotRetry(t *testing.T) {
	url, requests := serve(t, goSilent)
	c := New(Options{}).Once()
	c.patience.stall = 300 * time.Millisecond
	_, err := c.Get(t.Context(), url, 1)
	wantFault(t, err, Cut, "stalled")
	if requests.Load() > 1 {
		t.Errorf("%d requests", requests.Load())
	}
}

func TestWaitsAsLongAsTheServerAsksUntilCancelled(t *testing.T) {
	now := time.Date(2001, 1, 1, 0, 0, 0, 0, time.UTC) // The server's clock counts, not ours.
	for _, after := range []string{"90", now.Add(90 * time.Second).Format(http.TimeFormat)} {
		url, _ := serve(t, status(429, "Retry-After", after, "Date", now.Format(http.TimeFormat)))
		ctx, cancel := context.WithCancelCause(t.Context())
		_, err := hasty(Options{Notify: func(s string) { cancel(errors.New(s)) }}).Get(ctx, url, 1)
		if err == nil || !strings.HasSuffix(err.Error(), "retrying in 90.0 s") {
			t.Errorf("Retry-After %s: %v", after, err)
		}
	}
}

func TestPausesGrowAndDiffer(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	seen := map[float64]bool{}
	for failures := 1; failures < manyTries; failures++ {
		step := 0.3 * float64(int(1)<<(failures-1))
		for range 20 {
			var pause float64
			c := New(Options{Notify: func(s string) { _, _ = fmt.Sscanf(s, "; retrying in %f s", &pause) }})
			_ = c.wait(ctx, &Error{tries: manyTries}, failures)
			if seen[pause] = true; pause < step/2-0.06 || pause > step*1.5+0.06 {
				t.Fatalf("pause %d is %v s", failures, pause)
			}
		}
	}
	if len(seen) < 2*manyTries {
		t.Errorf("no jitter: %v", seen)
	}
}

func TestFileURL(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "a b"), []byte("text"), 0o600); err != nil {
		t.Fatal(err)
	}
	c := New(Options{})
	if got, err := c.Get(t.Context(), "file://"+dir+"/a%20b", 4); err != nil || string(got) != "text" {
		t.Errorf("got %q, %v", got, err)
	}
	for _, absent := range []string{"/absent", "/", "/a%20b/below"} {
		_, _, err := c.Head(t.Context(), "file://"+dir+absent)
		wantFault(t, err, NotFound, dir)
	}
}
