package text

import (
	"regexp"
	"strings"
)

// hidden stands where a secret was.
const hidden = "xxxxx"

var (
	privateKey = regexp.MustCompile(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----.*?(?:-----END [A-Z ]*PRIVATE KEY[A-Z ]*-----|\z)`)
	// curl, pip and Go all take a proxy without a scheme: https_proxy=me:secret@proxy:3128.
	proxyPassword = regexp.MustCompile(`(?i)(proxy["']?(?: *[=:] *| +)["']?[^\s/:"'=]+:)[^\s/]\S*@`)
)

// Redact hides private keys, and the secrets in every URL that s holds: a
// password, a token given as the user's name, and the values of a query.
// Everything that saltup shows passes through it.
func Redact(s string) string {
	if strings.Contains(s, "@") {
		s = replaceLogins(s, func(scheme, login string) string { return hideLogin(scheme, login) + "@" })
		s = proxyPassword.ReplaceAllString(s, "${1}"+hidden+"@")
	}
	s = replaceSecretParameters(s, func(name string) string { return name + hidden })
	return privateKey.ReplaceAllString(s, "[private key]")
}

// RedactURL is Redact for a value that was meant to be one URL and has been
// refused. Its form cannot be relied on, so all before its last "@" is hidden.
func RedactURL(raw string) string {
	if at := strings.LastIndex(raw, "@"); at >= 0 {
		start := urlStart.FindString(raw[:at])
		if !strings.HasPrefix(raw, start) {
			start = ""
		}
		raw = start + hidden + raw[at:]
	}
	return Redact(raw)
}

// WithoutCredentials makes a URL, or text that holds one, fit to store where
// anyone can read it and to use again: what Redact would hide is left out.
func WithoutCredentials(s string) string {
	s = replaceLogins(s, func(scheme, login string) string {
		if isSSHUser(scheme, login) || strings.ContainsAny(login, endsHost) {
			// The end of an unescaped login is a guess, so its place stays marked.
			return hideLogin(scheme, login) + "@"
		}
		return ""
	})
	return Redact(replaceSecretParameters(s, func(string) string { return "" }))
}

// HasUnescapedLogin reports whether a URL in s has a user name or a password with
// / ? # or a space in it. Programs take a part of such a login for the host's
// name, and print that part in their errors.
func HasUnescapedLogin(s string) (found bool) {
	replaceLogins(s, func(_, login string) string {
		found = found || strings.ContainsAny(login, endsHost+" \t")
		return ""
	})
	return found
}

// hideLogin keeps the user's name, unless that may itself be a token: it is long,
// or it comes with no password or with one that only fills the place.
func hideLogin(scheme, login string) string {
	user, password, hasPassword := strings.Cut(login, ":")
	switch {
	case isSSHUser(scheme, login):
		return login
	case !hasPassword:
		return hidden
	case len(user) >= 20 || len(password) < 2 || password == "x-oauth-basic" || strings.ContainsAny(user, endsHost):
		return hidden + ":" + hidden
	}
	return user + ":" + hidden
}

func isSSHUser(scheme, login string) bool {
	return strings.HasSuffix(scheme, "ssh") && !strings.Contains(login, ":")
}

var (
	// A query needs no scheme before it, since pip and servers log the path alone.
	query = regexp.MustCompile("[?#][^\\s\"'<>`]+")
	// parameter is one part of a query or of a fragment, with the sign before it.
	parameter  = regexp.MustCompile(`[?&#][^?&#]*`)
	secretName = regexp.MustCompile(`(?i)token|secret|passw|pwd|key|auth|cred|sig|session|jwt|^(?:pass|pw|code|sas|otp)$`)
	// publicName lists the parameters by which forges, mirrors and pip choose a file.
	publicName = regexp.MustCompile(`(?i)^(?:arch|at|branch|commit|content|download|egg|file|filename|format|h|infra|job|` +
		`md5|name|package|page|path|project|q|raw|ref|ref_type|release|repo|rev|sha\d*|subdirectory|tag|v|version)$`)
	parameterName = regexp.MustCompile(`^[\w.%;\[\]-]+=`)
)

// shortestSecret is the length from which a value of unknown purpose is hidden.
const shortestSecret = 6

// replaceSecretParameters replaces each secret parameter with what replace makes
// of its "name=". A parameter that becomes empty goes, with the sign before it.
func replaceSecretParameters(s string, replace func(name string) string) string {
	if !strings.ContainsAny(s, "?#") {
		return s
	}
	var out strings.Builder
	done := 0
	for _, at := range query.FindAllStringIndex(s, -1) {
		before := s[done:at[0]]
		inURL := strings.Contains(before[strings.LastIndexAny(before, " \t\n")+1:], "://")
		// The punctuation of a sentence is no part of the URL in it.
		found := strings.TrimRight(s[at[0]:at[1]], `.,:;)\`)
		out.WriteString(before)
		opened := false
		for _, part := range parameter.FindAllString(found, -1) {
			sign, rest := part[:1], part[1:]
			if name := parameterName.FindString(rest); isSecretParameter(name, rest[len(name):], inURL && sign != "#") {
				if rest = replace(name); rest == "" {
					continue
				}
			}
			if sign == "&" && !opened {
				sign = found[:1]
			}
			opened = true
			out.WriteString(sign + rest)
		}
		done = at[0] + len(found)
	}
	return out.String() + s[done:]
}

// isSecretParameter takes a value for a secret unless it is known not to be one,
// since every server names its tokens differently. A value with no name counts
// only in a URL's query: elsewhere, a "?" is often a wildcard.
func isSecretParameter(name, value string, inQuery bool) bool {
	name = strings.TrimSuffix(name, "=")
	switch {
	case name == "":
		return inQuery && len(value) >= shortestSecret
	case secretName.MatchString(name):
		return value != ""
	}
	return len(value) >= shortestSecret && !publicName.MatchString(name)
}
