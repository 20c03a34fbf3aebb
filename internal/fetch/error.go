package fetch

import (
	"errors"
	"fmt"
	"time"

	"github.com/saltup/saltup/internal/text"
)

// Cause says why a download or an archive failed.
type Cause string

// The causes, each with a message of its own.
const (
	BadURL       Cause = "bad-url"
	DNS          Cause = "dns"
	Unreachable  Cause = "unreachable"
	Proxy        Cause = "proxy"
	TLS          Cause = "tls"
	Clock        Cause = "clock"
	Redirect     Cause = "redirect"
	Unauthorized Cause = "unauthorized"
	NotFound     Cause = "not-found"
	// Status is any other HTTP status that is not a success.
	Status Cause = "status"
	// Cut is a connection that broke or stalled.
	Cut Cause = "cut"
	// Changed is a file that was replaced while it was being downloaded.
	Changed     Cause = "changed"
	HTML        Cause = "html"
	WrongDigest Cause = "wrong-digest"
	NoDigest    Cause = "no-digest"
	Damaged     Cause = "damaged"
	Unsafe      Cause = "unsafe"
	TooLarge    Cause = "too-large"
	DiskFull    Cause = "disk-full"
)

// Error is a failure with a known cause. Its text names the cause and the next
// move, and holds no password.
type Error struct {
	Cause   Cause
	Message string
	// Advice is the next move.
	Advice string
	Err    error

	// tries is how many attempts to make in all after this kind of failure. Zero means one.
	tries int
	// pause is the least wait before the next attempt, as the server asked.
	pause time.Duration
}

func (e *Error) Error() string {
	if e.Advice == "" {
		return text.Safe(e.Message)
	}
	return text.Safe(e.Message + "; " + e.Advice)
}

func (e *Error) Unwrap() error { return e.Err }

// CauseOf returns the cause of an error of this package, and "" for any other.
func CauseOf(err error) Cause {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Cause
	}
	return ""
}

// Answered reports whether the server was reached but did not give the file, so
// that another of its paths may still work.
func Answered(err error) bool {
	switch CauseOf(err) {
	case NotFound, Unauthorized, Status, HTML, TooLarge, Redirect:
		return true
	}
	return false
}

// Transient reports whether err is of a kind that may pass by itself.
func Transient(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && (e.tries > 1 || e.pause > 0)
}

func fail(cause Cause, advice, format string, args ...any) *Error {
	return &Error{Cause: cause, Message: fmt.Sprintf(format, args...), Advice: advice}
}

// Bytes writes a size for people.
func Bytes(n int64) string {
	switch {
	case n >= 1<<30:
		return fmt.Sprintf("%.1f GiB", float64(n)/(1<<30))
	case n >= 1<<20:
		return fmt.Sprintf("%.1f MiB", float64(n)/(1<<20))
	case n >= 1<<10:
		return fmt.Sprintf("%d KiB", n>>10)
	}
	return fmt.Sprintf("%d bytes", n)
}
