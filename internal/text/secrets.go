package text

import (
	"regexp"
	"strings"
)

// hidden is shown in place of a secret.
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

// RedactURL is like Redact, for a value that was meant to be one URL but was refused as invalid. Such a value cannot
// be parsed reliably, so everything before its last "@" is hidden.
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

// WithoutCredentials removes from a URL, or from text that holds one, whatever Redact would hide. The result can be
// stored where anyone can read it, and used as a URL again.
func WithoutCredentials(s string) string {
	s = replaceLogins(s, func(scheme, login string) string {
		if isSSHUser(scheme, login) || strings.ContainsAny(login, endsHost) {
			// We can only guess where an unescaped login ends, so it is masked instead of removed.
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

// hideLogin hides the password of a login. It also hides the user name if that may be a token: if it is long, or if it
// comes with no password or with a dummy one.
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
	// query matches even without a scheme and a host before it, because pip and servers often log only the path.
	query = regexp.MustCompile("[?#][^\\s\"'<>`]+")
	// parameter matches one part of a query or of a fragment, with the separator before it.
	parameter  = regexp.MustCompile(`[?&#][^?&#]*`)
	secretName = regexp.MustCompile(`(?i)token|secret|passw|pwd|key|auth|cred|sig|session|jwt|^(?:pass|pw|code|sas|otp)$`)
	// publicName matches the parameters that git forges, mirrors and pip use to choose a file. Their values are not
	// secret.
	publicName = regexp.MustCompile(`(?i)^(?:arch|at|branch|commit|content|download|egg|file|filename|format|h|infra|job|` +
		`md5|name|package|page|path|project|q|raw|ref|ref_type|release|repo|rev|sha\d*|subdirectory|tag|v|version)$`)
	parameterName = regexp.MustCompile(`^[\w.%;\[\]-]+=`)
)

// shortestSecret is the length at which a parameter of unknown purpose starts to count as a secret.
const shortestSecret = 6

// replaceSecretParameters replaces each secret parameter with the result of replace, which is given the parameter's
// "name=". If that result is empty, the parameter is removed together with the separator before it.
func replaceSecretParameters(s string, replace func(name string) string) string {
	if !strings.ContainsAny(s, "?#") {
		return s
	}
	var out strings.Builder
	done := 0
	for _, at := range query.FindAllStringIndex(s, -1) {
		before := s[done:at[0]]
		inURL := strings.Contains(before[strings.LastIndexAny(before, " \t\n")+1:], "://")
		// Punctuation after a URL belongs to the sentence around it.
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

// isSecretParameter treats a value as a secret unless it is known not to be one, because every server names its tokens
// differently. A value with no name is a secret only inside a URL's query, since a "?" elsewhere is often a wildcard.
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
