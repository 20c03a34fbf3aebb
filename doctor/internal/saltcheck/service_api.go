package saltcheck

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/daemon"
	"github.com/saltup/saltup/internal/logs"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/saltconf"
	"github.com/saltup/saltup/internal/service"
	"github.com/saltup/saltup/internal/text"
)

// apiIssues explains a salt-api that is in use and does not listen. Its first process stays up whatever becomes of its
// servers, so the init system calls it healthy. For one that is stopped, this looks only at the settings.
func apiIssues(ctx context.Context, setup *Setup, d saltDaemon) []check.Issue {
	if len(d.config.Errors) > 0 {
		return nil
	}
	o, servers := setup.observe(ctx, d), d.config.WebServers()
	var issues []check.Issue
	if len(servers) == 0 {
		issues = append(issues, apiWithoutServer(setup, d))
	}
	for _, server := range servers {
		if found, ok := unusableServer(setup, d, server); ok {
			issues = append(issues, check.Issue{Finding: found})
		}
	}
	if o.Stage == daemon.Working || (len(o.Listening) > 0 && !o.Inexact && len(servers) == 0) {
		// It still serves what it read at its start.
		for i := range issues {
			issues[i].Severity = finding.Warning
			issues[i].Evidence = append(issues[i].Evidence, "It listens now, but will not after its next start.")
		}
		return issues
	}
	if len(issues) > 0 || !d.status.Running {
		return issues
	}
	if blocked, ok := heldPort(ctx, setup, d); ok {
		return []check.Issue{{Finding: blocked}}
	}
	return []check.Issue{silentAPI(ctx, setup, d, o)}
}

func apiWithoutServer(setup *Setup, d saltDaemon) check.Issue {
	settings := salt.RoleNamed(d.role).WorkSettings
	found := finding.Finding{
		Kind: finding.Configuration, Severity: finding.Error, Subject: d.name,
		Summary: fmt.Sprintf("%s has nothing to serve: the master's configuration does not set %s", d.name, text.List(settings, "or")),
		Advice:  fmt.Sprintf("Set one of them, with its port, in a file in %s/master.d, and start the daemon.", d.config.Dir),
	}
	if disable := setup.serviceCommands(d.name, service.Disable); len(disable) > 0 {
		found.Advice += " If this machine needs no API, run `" + disable[0] + "`."
	}
	return check.Issue{Finding: found}
}

// unusableServer reports the first setting of a server that keeps it from listening.
func unusableServer(setup *Setup, d saltDaemon, server saltconf.WebServer) (finding.Finding, bool) {
	where := d.config.Where(server.Setting)
	found := finding.Finding{
		Kind: finding.Configuration, Severity: finding.Error, Subject: where.Path,
		Evidence: []string{fmt.Sprintf("%s is set in %s", server.Setting, where)},
	}
	isAbsent := func(path string) bool {
		_, err := setup.host.Stat(path)
		return path != "" && path[0] == '/' && errors.Is(err, fs.ErrNotExist)
	}
	files := []string{server.Certificate, server.Key}
	switch absent := slices.IndexFunc(files, isAbsent); {
	case server.Port == 0:
		found.Summary = fmt.Sprintf("%s cannot listen: %s has no valid port", d.name, server.Setting)
		found.Advice = "Put `port: NUMBER` under it, and restart the daemon."
	case !server.TLS:
		return finding.Finding{}, false
	// Tornado also takes the key from the certificate's file.
	case server.Certificate == "" || (server.Key == "" && server.Setting == "rest_cherrypy"):
		found.Summary = fmt.Sprintf("%s cannot listen: %s needs ssl_crt and ssl_key", d.name, server.Setting)
		found.Advice = "Set them to the paths of a certificate and its key, and restart the daemon."
	case absent >= 0:
		found.Subject = files[absent]
		found.Summary = fmt.Sprintf("%s cannot listen: %s, the %s of %s, does not exist",
			d.name, files[absent], []string{"ssl_crt", "ssl_key"}[absent], server.Setting)
		found.Advice = "Put the file there, or correct the path, and restart the daemon."
	default:
		return finding.Finding{}, false
	}
	return found, true
}

// silentAPI reports a salt-api that runs and does not listen, although its settings look right and its port is free.
func silentAPI(ctx context.Context, setup *Setup, d saltDaemon, o daemon.Observation) check.Issue {
	found := finding.Finding{
		Kind: finding.Service, Severity: finding.Error, Subject: d.name,
		Summary:  d.name + " runs, but " + o.Lacks(ctx),
		Advice:   "Mend the cause, if its log gives one, and restart it. To see more, run `" + debugCommand(d) + "`.",
		Commands: setup.serviceCommands(d.name, service.Restart),
	}
	failed := slices.IndexFunc(o.Log, func(r logs.Record) bool { return r.Fatal || r.Level >= logs.Error })
	switch {
	case failed >= 0:
		found.Summary += ": " + o.Log[failed].Message
		found.Evidence = []string{o.Log[failed].Line}
	case len(o.Listening) > 0 && !o.Inexact && o.Age() >= daemon.ProofTimeout:
		// A restart would take the API away from the port on which its clients find it.
		found.Severity, found.Advice = finding.Warning, "Its configuration has probably changed since it was started."
		found.Evidence = []string{"It listens on " + o.Listening[0].String()}
		return check.Issue{Finding: found}
	case o.Age() < daemon.SlowestStart:
		found.Severity, found.Advice, found.Commands = finding.Info, "That takes some seconds after a start.", nil
		return check.Issue{Finding: found}
	}
	return check.Issue{Finding: found, Repair: restartService(setup, d.unit)}
}
