package installers

import (
	"encoding/hex"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/lists"
	"github.com/saltup/saltup/internal/salt"
)

var userName = regexp.MustCompile(`^[A-Za-z_][\w.-]{0,31}$`)

// digestSizes are the bytes in a fingerprint, by Salt's hash_type.
var digestSizes = map[string]int{"md5": 16, "sha1": 20, "sha224": 28, "sha256": 32, "sha384": 48, "sha512": 64}

// checkIdentity checks the fingerprint, the user and the choice of no master.
func (r *Request) checkIdentity() error {
	if r.MasterFinger != "" {
		// salt-key -F prints "master.pub:  " before it.
		digits := strings.TrimPrefix(strings.ToLower(strings.TrimSpace(r.MasterFinger)), "master.pub")
		digest, err := hex.DecodeString(strings.NewReplacer(":", "", " ", "").Replace(digits))
		if err != nil || !slices.Contains(slices.Collect(maps.Values(digestSizes)), len(digest)) {
			return usagef("MasterFinger", "Request.MasterFinger is not the fingerprint of a key: "+
				"give what `salt-key -F master` shows for master.pub, on the master")
		}
		r.MasterFinger = strings.ReplaceAll(fmt.Sprintf("% x", digest), " ", ":")
	}
	if r.User = strings.TrimSpace(r.User); r.User != "" && !userName.MatchString(r.User) {
		return usagef("User", "Request.User %q is not the name of an account: give a letter, and then up to 31 letters, "+
			"digits or any of _ . -", r.User)
	}
	if r.Masterless && r.Master+r.MasterFinger != "" {
		return usagef("Masterless", "Request.Masterless is for a Salt without a master: "+
			"leave it out, or leave out Request.Master and Request.MasterFinger")
	}
	return nil
}

// checkProxies checks the proxies' ids. Where proxies are the only role that has an id, Request.ID names one of them.
func (r *Request) checkProxies() error {
	roles, err := roleNames("Roles", r.Roles)
	if err != nil {
		return err
	}
	if r.ID != "" && slices.Contains(roles, salt.Proxy) && !slices.Contains(roles, salt.Minion) {
		r.Proxies, r.ID = append(slices.Clone(r.Proxies), r.ID), ""
	}
	for field, list := range map[string]*[]string{"Proxies": &r.Proxies, "RemoveProxies": &r.RemoveProxies} {
		var ids []string
		for id := range strings.SplitSeq(strings.Join(*list, ","), ",") {
			if id = strings.TrimSpace(id); id != "" && !keyName.MatchString(id) {
				return usagef(field, "Request.%s: %q cannot name a proxy's service: give letters, digits and any of _ . - alone", field, id)
			}
			ids = lists.Union(ids, id)
		}
		*list = lists.Without(ids, "")
	}
	if both := len(r.Proxies) - len(lists.Without(r.Proxies, r.RemoveProxies...)); both > 0 {
		return usagef("RemoveProxies", "Request.Proxies and Request.RemoveProxies name the same proxy: leave one of them out")
	}
	return nil
}
