package daemon

import (
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/saltup/saltup/internal/masterping/mastertest"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/service"
)

// The clock in these tests is synctest's, so the times are exact and cost nothing.
func TestAwaitEndsAsSoonAsAMinionShowsAnything(t *testing.T) {
	const (
		change   = 3100 * time.Millisecond
		zeroMQ   = "ZMQbg/IO/0"
		rejected = "[CRITICAL] The Salt Master has rejected this minion's public key!\n"
	)
	for name, c := range map[string]struct {
		// later is what the minion shows once change has passed.
		later  scene
		settle time.Duration
		// The wait must end with want, within two looks after ends.
		want string
		ends time.Duration
	}{
		"it signs in":                {later: scene{held: []string{request, publish}}, ends: change},
		"it must stay up for longer": {later: scene{held: []string{request, publish}}, settle: 30 * time.Second, ends: 30 * time.Second},
		"its key is pending":         {later: scene{held: []string{request}, log: pending}, ends: change},
		"its master is down":         {later: scene{thread: zeroMQ}, ends: change + keyTime},
		"its master says nothing":    {later: scene{held: []string{request}}, ends: change + answerTime},
		"its key is cut":             {later: scene{thread: zeroMQ, log: cutKey}, want: "cannot work:\n  Error while", ends: change},
		"its sign-in crashes":        {later: scene{held: []string{request}, log: lostTask}, want: "TypeError", ends: change},
		"its key is rejected":        {later: scene{held: []string{request}, log: rejected}, want: "has rejected", ends: change},
		"a grain hangs":              {want: "is unconfirmed: it runs, but has not reached", ends: ProofTimeout},
	} {
		synctest.Test(t, func(t *testing.T) {
			s, _ := supervise(t, service.Status{Running: true, PID: 7})
			scene{config: oneMaster}.write(t, s.Host, salt.Minion)
			time.AfterFunc(change, func() {
				c.later.config = oneMaster
				c.later.write(t, s.Host, salt.Minion)
			})
			began := time.Now()
			doubts, err := s.Await(t.Context(), max(c.settle, DefaultSettle), salt.Unit{Role: salt.Minion})
			for _, doubt := range doubts {
				err = errors.New(doubt.Summary())
			}
			if took := time.Since(began); took < c.ends || took > c.ends+2*pollInterval {
				t.Errorf("%s: the wait took %s, want %s", name, took, c.ends)
			}
			if (err == nil) != (c.want == "") || !strings.Contains(fmt.Sprint(err), c.want) {
				t.Errorf("%s: got %v, want %q", name, err, c.want)
			}
		})
	}
}

func TestADaemonThatWasLeftRunningIsJudgedAtOneLook(t *testing.T) {
	unit := salt.Unit{Role: salt.Minion}
	for name, c := range map[string]struct {
		scene
		proven, stuck bool
	}{
		"signed in":      {scene{held: []string{publish}}, true, false},
		"without master": {scene{thread: "ZMQbg/IO/0", log: timedOut}, true, false},
		"hanging":        {scene{}, false, false},
		"given up":       {scene{held: []string{request}, log: lostTask}, false, true},
	} {
		// The samples' time is a day in 2026, and the daemon must have been started before it.
		s, _ := supervise(t, service.Status{Running: true, PID: 7, Since: time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)})
		c.write(t, s.Host, unit.Role)
		proven, stuck := s.IsProven(t.Context(), DefaultSettle, unit), s.IsStuck(t.Context(), unit)
		if proven != c.proven || stuck != c.stuck {
			t.Errorf("%s: proven is %v and stuck is %v", name, proven, stuck)
		}
		if !s.IsProven(t.Context(), 0, unit) {
			t.Errorf("%s: with no time to settle, a running daemon is enough", name)
		}
	}
}

func TestAMasterMustAnswerOnBothPorts(t *testing.T) {
	publisher := mastertest.Listen(t, mastertest.ZeroMQ("PUB", ""))
	worker := mastertest.Listen(t, mastertest.ZeroMQ("ROUTER", mastertest.Echo))
	hangsUp := mastertest.Listen(t, func(net.Conn) {})
	for _, c := range []struct {
		publish, request int
		want             string
	}{
		{publisher, worker, ""},
		{publisher, hangsUp, fmt.Sprint("does not answer on port ", hangsUp)},
		{hangsUp, worker, fmt.Sprint("does not answer on port ", hangsUp)},
	} {
		o := scene{
			config: fmt.Sprintf("publish_port: %d\nret_port: %d\n", c.publish, c.request),
			held:   []string{fmt.Sprint("listen 0.0.0.0:", c.publish), fmt.Sprint("listen 127.0.0.1:", c.request)},
		}.observe(t, salt.Master)
		if got := o.Lacks(t.Context()); got != c.want {
			t.Errorf("with %+v, it lacks %q", c, got)
		}
	}
}
