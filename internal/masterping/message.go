package masterping

import (
	"errors"
	"os"

	"github.com/tinylib/msgp/msgp"
)

// maxMessage bounds what is read from a port, which may be anybody's. A master's answer has a few dozen bytes.
const maxMessage = 4096

// ping returns the request. See ClearFuncs.ping in salt/master.py, and handle_message in salt/channel/server.py.
func ping(protocol int) []byte {
	request := msgp.AppendMapHeader(nil, 3)
	request = msgp.AppendString(msgp.AppendString(request, "enc"), "clear")
	request = msgp.AppendMapStrStr(msgp.AppendString(request, "load"), map[string]string{"cmd": "ping"})
	return msgp.AppendInt(msgp.AppendString(request, "version"), protocol)
}

// judge returns the state of a port that has shown its transport, from its reply or the failure to read one.
func judge(reply []byte, err error) State {
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return NoWorker
	case err != nil:
		return Foreign
	case textOf(msgp.Locate("cmd", reply)) == "ping":
		return Answered
	case textOf(reply) == "bad load":
		return Refused
	// These come from a worker that raised an exception, and from a 3008 master whose pool or cluster is not ready.
	case textOf(reply) == "Some exception handling minion payload", msgp.HasKey("error", reply),
		msgp.HasKey("cluster_retry", msgp.Locate("load", reply)):
		return NoWorker
	}
	return Foreign
}

// textOf returns a value that is a string, or else "".
func textOf(value []byte) string {
	s, _, _ := msgp.ReadStringBytes(value)
	return s
}
