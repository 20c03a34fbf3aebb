package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/service"
)

// scriptedInit is systemd with statuses from a list. The last one lasts.
type scriptedInit struct {
	service.Manager
	statuses []service.Status
}

func (s *scriptedInit) Status(context.Context, string) service.Status {
	status := s.statuses[0]
	if len(s.statuses) > 1 {
		s.statuses = s.statuses[1:]
	}
	return status
}

func (*scriptedInit) LastLines(context.Context, string, int) []string {
	return []string{"KeyError: 'user'"}
}

// supervise returns a Supervisor on an empty machine, and the commands that it has run.
func supervise(t *testing.T, statuses ...service.Status) (*Supervisor, *[]string) {
	h, ran := host.New(t.TempDir()), &[]string{}
	h.Runner = func(_ context.Context, cmd host.Cmd) host.Result {
		*ran = append(*ran, strings.Join(cmd.Args[1:], " "))
		return host.Result{}
	}
	return &Supervisor{Host: h, Init: &scriptedInit{service.For(h, "systemd"), statuses}, ConfigDir: "/etc/salt"}, ran
}

func TestAwaitFailsWhenADaemonDiesOrIsReplaced(t *testing.T) {
	up := service.Status{Running: true, PID: 7}
	for _, c := range []struct {
		role  string
		later service.Status
		want  string
	}{
		{salt.Minion, up, "<nil>"},
		{salt.Minion, service.Status{Exit: "exit status 1"}, "salt-minion died after it had started (exit status 1):\n  KeyError: 'user'"},
		{salt.Master, service.Status{Running: true, PID: 8}, "keeps being restarted"},
		{salt.API, service.Status{}, "<nil>"},
	} {
		synctest.Test(t, func(t *testing.T) {
			s, _ := supervise(t, up, up, c.later)
			if _, err := s.Await(t.Context(), DefaultSettle, salt.Unit{Role: c.role}); !strings.Contains(fmt.Sprint(err), c.want) {
				t.Errorf("%s with %+v: got %v, want %s", c.role, c.later, err, c.want)
			}
		})
	}
}

func TestAFailedRunPutsBothMasksBack(t *testing.T) {
	s, ran := supervise(t, service.Status{Failed: true, Outdated: true})
	for _, top := range []string{"/etc", "/run"} {
		dir := s.Host.Path(top + "/systemd/system")
		if err := errors.Join(os.MkdirAll(dir, 0o755), os.Symlink("/dev/null", dir+"/salt-minion.service")); err != nil {
			t.Fatal(err)
		}
	}
	unit, later := salt.Unit{Role: salt.Minion}, errors.New("a later failure")
	_, err := plan.Plan{Host: s.Host, Steps: []plan.Step{{Apply: func(ctx context.Context, tx *plan.Tx) error {
		return cmp.Or(s.Unmask(ctx, tx, unit), s.Start(ctx, tx, service.Start, unit), later)
	}}}}.Apply(t.Context(), nil)
	want := []string{
		"unmask salt-minion", "unmask salt-minion --runtime", "daemon-reload", "reset-failed salt-minion", "start salt-minion",
		"mask salt-minion --runtime", "mask salt-minion",
	}
	if !errors.Is(err, later) || !slices.Equal(*ran, want) {
		t.Errorf("it ran %q and returned %v, want %q", *ran, err, want)
	}
}

func TestAFailedRunLeavesARunningDaemonUnmasked(t *testing.T) {
	s, ran := supervise(t, service.Status{Running: true, Masked: true})
	later := errors.New("a later step failed")
	_, err := plan.Plan{Host: s.Host, Steps: []plan.Step{{Apply: func(ctx context.Context, tx *plan.Tx) error {
		return cmp.Or(s.Unmask(ctx, tx, salt.Unit{Role: salt.Minion}), later)
	}}}}.Apply(t.Context(), nil)
	if !errors.Is(err, later) || !slices.Equal(*ran, []string{"unmask salt-minion"}) {
		t.Errorf("got %q and %v", *ran, err)
	}
}

func TestAUnitInRunIsNoMask(t *testing.T) {
	s, _ := supervise(t, service.Status{})
	put(t, s.Host, "/run/systemd/system/salt-minion.service", "[Service]\n")
	if got := fmt.Sprint(s.UnmaskCommands(salt.Unit{Role: salt.Minion})); got != "[[systemctl unmask salt-minion]]" {
		t.Errorf("the commands are %s", got)
	}
}
