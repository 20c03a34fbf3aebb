package doctor

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/saltup/saltup/internal/fetch"
	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/remedy"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/sls"
	"github.com/saltup/saltup/internal/text"
)

const indexTimeout = 3 * time.Second

// checkIndex asks the package index that this machine is configured with, where
// something depends on it. It never asks pip's default.
func checkIndex(ctx context.Context, f *facts) ([]fault, error) {
	e := f.main(ctx)
	set, _ := f.states()
	statesUsePip := slices.ContainsFunc(set.states, func(s sls.State) bool { return runsPip(s) || makesVenv(s) })
	minion, daemon := f.daemons["minion"], f.minionHost()

	var users []*host.Host
	if minion.Exists && (statesUsePip || daemon.Getenv("PIP_INDEX_URL") != "") {
		users = append(users, daemon)
	}
	if (statesUsePip && !minion.Exists) || needsPip(e) {
		users = append(users, f.host)
	}
	var faults []fault
	var asked []string
	for _, h := range users {
		site := python.NewSite(h, e.site.Info)
		if index, source := site.PipOption("index-url"); index != "" && !slices.Contains(asked, index) {
			asked = append(asked, index)
			if h != f.host && !strings.HasPrefix(source, "/") {
				source += " in the service of salt-minion"
			}
			if err := askIndex(ctx, h, site, index); err != nil {
				faults = append(faults, deadIndex(e, index, source, err))
			}
		}
	}
	return faults, nil
}

// needsPip reports whether a repair or the next upgrade would go through pip.
func needsPip(e *exam) bool {
	failing := len(e.outcome.Failed()) > 0
	record, _ := salt.ReadRecord(e.host)
	return (failing && e.target.Owner != remedy.Distribution) || (hasSalt(e.facts) && (record.Method == salt.Venv || len(record.Pip) > 0))
}

// askIndex connects as pip would. An index that refuses or lacks the page has
// answered, and pip may have a password that saltup does not know.
func askIndex(ctx context.Context, h *host.Host, site *python.Site, index string) error {
	u, err := url.Parse(index)
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") {
		return nil // A directory.
	}
	proxy, _ := site.PipOption("proxy")
	trusted, _ := site.PipOption("trusted-host")
	env := &host.Host{Env: h.Env}
	if cert, _ := site.PipOption("cert"); cert != "" {
		env.Env = append(slices.Clone(h.Env), "SSL_CERT_FILE="+cert)
	}
	insecure := slices.ContainsFunc(strings.Fields(trusted), func(name string) bool { return name == u.Host || name == u.Hostname() })
	client := fetch.New(fetch.Options{Getenv: env.Getenv, Proxy: proxy, Insecure: insecure}).Once()
	ctx, cancel := context.WithTimeoutCause(ctx, indexTimeout, fmt.Errorf("no answer in %s", indexTimeout))
	defer cancel()
	page, _, err := client.Open(ctx, strings.TrimSuffix(index, "/")+"/pip/")
	if err == nil {
		return page.Close()
	}
	if fetch.Answered(err) && fetch.CauseOf(err) != fetch.Status {
		return nil
	}
	return err
}

func deadIndex(e *exam, index, source string, err error) fault {
	found := Finding{
		Kind: IndexUnreachable, Severity: Warning, Subject: text.Redact(index),
		Summary:  "pip's package index " + index + " cannot be reached",
		Evidence: []string{"It is set by " + source, err.Error()},
		Advice:   "Until it can, pip installs nothing, and may only say that it found no matching distribution. Correct the URL, or set the proxy or the certificate that it needs.",
	}
	if e.started() {
		found.Commands = []string{typedAs(e.host, installerOf(e), e.target.Pip("config", "list")...)}
	}
	return fault{Finding: found}
}
