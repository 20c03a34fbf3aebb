package text

import (
	"net/netip"
	"regexp"
	"strconv"
	"strings"
)

// A login is the "user:password" of a URL. People do not escape their passwords,
// so a URL parser cannot say where one ends. This file decides that from the text
// on both sides of each "@".

const (
	// endsHost holds the characters at which a URL parser ends the host's name.
	endsHost = "/?#"
	// endsURL holds the characters that usually end a URL inside other text.
	endsURL = " \t\"'<>`"
)

var (
	// JSON may write each slash with a backslash before it.
	urlStart      = regexp.MustCompile(`(?i)([a-z][a-z0-9+.-]*):(?://|\\/\\/)`)
	hostAndPort   = regexp.MustCompile(`^([\pL\pN_.-]+|\[[\w:.%]+\])(?::(\d+))?`)
	serverAndPath = regexp.MustCompile(`@[\w.-]+\.(?:[A-Za-z]{2,}|\d+\.\d+\.\d+)(?::\d+)?/`)
	domainName    = regexp.MustCompile(`\.\pL{2,}\.?$`)
)

// replaceLogins replaces the login of each URL in s, and the "@" after it.
func replaceLogins(s string, replace func(scheme, login string) string) string {
	var out strings.Builder
	starts, done := urlStart.FindAllStringSubmatchIndex(s, -1), 0
	for i, at := range starts {
		end := len(s)
		if i+1 < len(starts) {
			end = starts[i+1][0]
		}
		scheme := strings.ToLower(s[at[2]:at[3]])
		rest, _, _ := strings.Cut(s[at[1]:end], "\n")
		if n := loginLength(scheme, rest); n > 0 {
			out.WriteString(s[done:at[1]] + replace(scheme, rest[:n]))
			done = at[1] + n + len("@")
		}
	}
	return out.String() + s[done:]
}

// loginLength returns the length of the login in the text after a URL's "://", or
// a number below 1 when it has none.
func loginLength(scheme, rest string) int {
	if strings.HasPrefix(rest, "/") {
		return 0
	}
	lastServer := -1
	for _, at := range serverAndPath.FindAllStringIndex(rest, -1) {
		lastServer = at[0]
	}
	end := -1
	for {
		before, after, found := strings.Cut(rest[end+1:], "@")
		if !found || !belongsToLogin(scheme, before, after, end >= 0, end < lastServer) {
			return end
		}
		end += len(before) + len("@")
	}
}

// belongsToLogin decides whether the text before an "@" is part of a login. It could instead be a host and a path, as
// in git+https://host:8443/lib@v1. continued is true when an earlier "@" was already taken as part of the login.
// serverFollows is true when this "@", or a later one, is followed by what is clearly a server's name and a path.
func belongsToLogin(scheme, before, after string, continued, serverFollows bool) bool {
	stop := strings.IndexAny(before, endsHost+endsURL)
	if stop < 0 {
		return true
	}
	authority := strings.TrimRight(before[:stop], `\`)
	inSentence := strings.ContainsAny(before, endsURL)
	if strings.ContainsAny(before[stop:stop+1], endsURL) {
		authority = strings.TrimRight(authority, ".,:;!)")
	}
	host, hasPort, extra := splitHost(authority)
	if host == "" || extra != "" {
		// No parser would take this for a host, so it is the start of a login.
		return !inSentence || strings.Contains(authority, ":") || (continued && (serverFollows || startsWithHostAndPath(after)))
	}
	// The text could be read either way, so the side of the "@" that looks more like a host is taken as the host.
	next, nextHasPort, _ := splitHost(after)
	isBareWord := !strings.ContainsAny(host, ".[") && host != "localhost"
	switch {
	case serverFollows && isBareWord && (hasPort || continued):
		return true
	case inSentence:
		return isBareWord && (hasPort || continued) && startsWithHostAndPath(after)
	case strings.HasSuffix(before, ".git") || strings.HasSuffix(before, "/"):
		return false // A git ref follows, or a name that starts with "@".
	case isNetworkName(next):
		return isBareWord || (strings.Count(host, ".") == 1 && (hasPort || continued))
	case strings.Contains(scheme, "+"):
		return false // In pip's URLs for git, a ref such as feature/x follows.
	}
	return isBareWord && (nextHasPort || startsWithHostAndPath(after) || before[stop] != '/')
}

// splitHost reads a host and its port from the start of s. It returns no host when
// the port is out of range.
func splitHost(s string) (host string, hasPort bool, rest string) {
	m := hostAndPort.FindStringSubmatch(s)
	if m == nil {
		return "", false, s
	}
	if _, err := strconv.ParseUint(m[2], 10, 16); m[2] != "" && err != nil {
		return "", false, s
	}
	return m[1], m[2] != "", s[len(m[0]):]
}

func startsWithHostAndPath(s string) bool {
	host, _, rest := splitHost(s)
	return host != "" && strings.HasPrefix(rest, "/")
}

func isNetworkName(host string) bool {
	_, err := netip.ParseAddr(strings.Trim(host, "[]"))
	return err == nil || host == "localhost" || domainName.MatchString(host)
}
