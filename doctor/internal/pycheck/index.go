package pycheck

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/fetch"
	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/text"
)

const indexTimeout = 3 * time.Second

// UnreachableIndex asks a package index as pip would in the environment of h, and reports it if it does not answer.
// source says where the index is set.
func (p *ProbedProgram) UnreachableIndex(ctx context.Context, h *host.Host, index, source string) []check.Issue {
	err := askIndex(ctx, h, python.NewSite(h, p.Site.Info), index)
	if err == nil {
		return nil
	}
	found := finding.Finding{
		Kind: finding.IndexUnreachable, Severity: finding.Warning, Subject: text.Redact(index),
		Summary:  "pip's package index " + index + " cannot be reached",
		Evidence: []string{"It is set by " + source, err.Error()},
		Advice: "Until it can, pip installs nothing, and may only say that it found no matching distribution. " +
			"Correct the URL, or set the proxy or the certificate that it needs.",
	}
	if p.Started() {
		found.Commands = []string{text.Command(p.Target.Live.AsInstaller(p.Target.Pip("config", "list"))...)}
	}
	return []check.Issue{{Finding: found}}
}

// askIndex connects as pip would. An index that refuses or lacks the page has
// answered, and pip may have a password that saltup does not know.
func askIndex(ctx context.Context, h *host.Host, site *python.Site, index string) error {
	u, err := url.Parse(index)
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") {
		return nil // The index is a directory.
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
