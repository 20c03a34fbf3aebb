package saltcheck

import (
	"fmt"
	"net"
	"slices"
	"testing"
	"time"

	"github.com/saltup/saltup/internal/masterping/mastertest"
)

func TestMasterStates(t *testing.T) {
	publish, request := soundMaster(t)
	closed, up := closedPort(t), masterAt(publish, request)
	hangsUp := mastertest.Listen(t, func(net.Conn) {})
	refuses := mastertest.Listen(t, mastertest.ZeroMQ("ROUTER", mastertest.BadLoad))
	_, public := mastertest.KeyPair(t)
	_, stranger := mastertest.KeyPair(t)
	accepted := map[string]string{"/etc/salt/pki/minion/minion_master.pub": public}
	ownMaster := func(publish, request int, file string) map[string]string {
		return map[string]string{
			"/etc/salt/master":                       fmt.Sprintf("publish_port: %d\nret_port: %d\n", publish, request),
			"/etc/salt/pki/minion/minion_master.pub": public, "/etc/salt/pki/master/" + file: public,
			"/etc/salt/pki/minion/minion.pub": public, "/etc/salt/pki/master/minions/web2": stranger,
		}
	}
	announced := fmt.Sprintf("id: web1\nmaster: 127.0.0.1:%d\n", request)
	for name, c := range map[string]struct {
		minion runningMinion
		want   []string
	}{
		"accepted after waiting": {minion: runningMinion{config: up, log: []string{logPending}, connections: []int{publish}}},
		"masterless":             {minion: runningMinion{config: "file_client: local\n"}},
		"unset":                  {runningMinion{}, []string{"warning master-connection: No master is configured"}},
		"unset, and rejected":    {runningMinion{log: []string{logRejected}}, []string{"The master salt has rejected"}},
		"unset, but connected":   {minion: runningMinion{config: fmt.Sprint("publish_port: ", publish), connections: []int{publish}}},
		"never reached": {runningMinion{config: masterAt(closed, closed)},
			[]string{"warning master-connection: The master 127.0.0.1 cannot be reached"}},
		"down after acceptance": {runningMinion{config: masterAt(closed, closed), log: []string{logPending}, files: accepted},
			[]string{"error master-connection: The master 127.0.0.1 cannot be reached"}},
		"one of two is down": {runningMinion{
			config:      fmt.Sprintf("master: ['127.0.0.1:%d', '127.0.0.1:%d']\n", request, closed),
			connections: []int{request, publish}, files: accepted,
		}, []string{"warning master-connection: The master 127.0.0.1 cannot be reached"}},
		"one port closed": {runningMinion{config: masterAt(closed, request)},
			[]string{fmt.Sprintf("cannot be reached on port %d.", closed)}},
		"an announced port": {minion: runningMinion{config: announced, old: true, connections: []int{request, publish}}},
		"not announced yet": {runningMinion{config: announced, old: true, log: []string{logPending}, connections: []int{request}},
			[]string{"is pending"}},
		"crossed ports": {runningMinion{config: masterAt(publish, publish)}, []string{"which is the publish port"}},
		"not Salt": {runningMinion{config: masterAt(publish, hangsUp), files: accepted},
			[]string{fmt.Sprintf("error master-connection: The master 127.0.0.1 does not answer: port %d", hangsUp)}},
		"not known to be Salt": {runningMinion{config: masterAt(publish, hangsUp), loading: true, old: true, connections: []int{publish}},
			[]string{"info master-connection: The master 127.0.0.1 is unconfirmed"}},
		"another transport": {runningMinion{config: up + "transport: tcp\n"},
			[]string{"error master-connection: salt-minion uses the transport tcp, and the master 127.0.0.1 speaks zeromq"}},
		"a refused protocol": {runningMinion{config: masterAt(publish, refuses)},
			[]string{"error unsupported-version: The master 127.0.0.1 refuses protocol 3"}},
		"an older master": {runningMinion{config: up, log: []string{
			logPending, "[ERROR   ] Task exception was never retrieved",
			"future: <Task finished name='Task-7' coro=<AsyncAuth._authenticate() done> exception=KeyError('session')>",
		}}, []string{"error unsupported-version: salt-minion is newer than its master"}},
		"an older master, under 3006": {runningMinion{config: up, log: []string{
			"[ERROR   ] Exception in callback functools.partial(<function wrap>)", "Traceback (most recent call last):",
			`  File "/salt/crypt.py", line 952, in sign_in`, "    ret = self.handle_signin_response(sign_in_payload, payload)",
			"KeyError: 'session'",
		}}, []string{"is newer than its master"}},
		"just started": {runningMinion{config: up}, []string{"info master-connection: The master 127.0.0.1 answers"}},
		"pending": {runningMinion{config: up, log: []string{logPending}},
			[]string{"warning master-connection: The key of web1 is pending"}},
		"rejected after waiting": {runningMinion{config: up, log: []string{logPending, logRejected}},
			[]string{"error master-connection: The master 127.0.0.1 has rejected the key of web1."}},
		"rejected while connected": {runningMinion{config: up, log: []string{logRejected}, connections: []int{publish}},
			[]string{"has rejected the key of web1"}},
		"key changed": {runningMinion{config: up, log: []string{logChanged}, files: accepted},
			[]string{"error master-connection: The key of the master 127.0.0.1 has changed"}},
		"old key removed": {runningMinion{config: up, log: []string{logChanged}}, []string{"info"}},
		"its own master is starting": {runningMinion{
			config: masterAt(publish, closed), master: unitRunning + startedAgo(time.Second),
			files: ownMaster(publish, closed, "minions/web1"),
		}, []string{"info master-connection: The master 127.0.0.1 is this machine's, and is still starting"}},
		"its own master has deleted it": {runningMinion{
			config: up, connections: []int{publish}, master: unitRunning, files: ownMaster(publish, request, "master.pub"),
		}, []string{"error master-connection: The master 127.0.0.1 no longer has the key of web1"}},
		"its own master knows it by a longer id": {minion: runningMinion{
			config: up, connections: []int{publish}, master: unitRunning, files: ownMaster(publish, request, "minions/web1.example.org"),
		}},
		"its own master has rejected it": {runningMinion{
			config: up, connections: []int{publish}, master: unitRunning, files: ownMaster(publish, request, "minions_rejected/web1"),
		}, []string{"has rejected the key of web1"}},
	} {
		t.Run(name, func(t *testing.T) { wantIssues(t, c.minion.setup(t), (*Setup).CheckMaster, c.want...) })
	}
}

func TestAMasterThatIsNotTrustedForAnotherReason(t *testing.T) {
	const general = "[CRITICAL] The Salt Master server's public key did not authenticate!"
	config := masterAt(soundMaster(t))
	_, public := mastertest.KeyPair(t)
	for want, line := range map[string]string{
		"does not sign its key": "The master did not send its public-key signature, but signature verification is enabled on the minion.",
		"does not set verify_":  "The masters sent its public-key signature, but signature verification is not enabled on the minion.",
		"cannot verify":         "Received signed public-key from master 127.0.0.1 but signature verification failed!",
		"does not trust the":    "The master failed to decrypt the random minion token",
		"has changed":           logChanged,
	} {
		minion := runningMinion{
			config: config, files: map[string]string{"/etc/salt/pki/minion/minion_master.pub": public},
			log: slices.Concat([]string{logPending, "[ERROR   ] " + line, general}, failedSignIn("Invalid master key")),
		}
		found := wantIssues(t, minion.setup(t), checkRunning, want)[0]
		if (len(found.Commands) > 0) != (line == logChanged) {
			t.Errorf("%s: got the commands %q", line, found.Commands)
		}
	}
}
