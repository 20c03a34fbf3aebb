package installers

import (
	"context"
	"fmt"
	"slices"

	"github.com/saltup/saltup/internal/lists"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/service"
)

// roleChoice holds the roles of an install, in the order to start them.
type roleChoice struct {
	// asked are the roles to enable and start. all adds those of earlier runs.
	asked, all []string
	// added are the roles that the machine did not have before.
	added []string
	// proxies are the ids of the proxies to end with, and retiredProxies those to stop.
	proxies, retiredProxies []string
	// masterless is true when the minion is to have no daemon.
	masterless bool
	// switchedOn are the daemons that are new to this machine, although their service is there and is disabled.
	switchedOn []salt.Unit
}

func (in *installer) chooseRoles(ctx context.Context) (roleChoice, error) {
	req, had := in.req, in.previous.Roles
	if len(had) == 0 && in.found.exists() {
		for _, unit := range salt.UnitsOf(salt.Roles()) {
			if status := in.daemons.Status(ctx, unit); status.Enabled || status.Running {
				had = append(had, unit.Role)
			}
		}
	}
	choice, err := in.chooseProxies(ctx)
	if err != nil {
		return choice, err
	}
	// A proxy's id, or the wish for no master, names a role as well.
	var implied []string
	if len(req.Proxies) > 0 {
		implied = append(implied, salt.Proxy)
	}
	if req.Masterless {
		implied = append(implied, salt.Minion)
	}
	removed := req.RemoveRoles
	if len(choice.proxies) == 0 && slices.Contains(had, salt.Proxy) {
		removed = lists.Union(removed, salt.Proxy)
	}
	if len(removed) > 0 {
		had = lists.Without(had, removed...)
		if err := checkRoleRemoval(slices.Concat(had, req.Roles, implied), removed); err != nil {
			return roleChoice{}, err
		}
	}
	asked := slices.Concat(req.Roles, implied)
	if len(req.Roles) == 0 {
		if asked = append(asked, had...); len(asked) == 0 || req.needsMinionBeside(asked) {
			asked = append(asked, salt.Minion)
		}
	}
	choice.asked, choice.all = salt.InStartOrder(asked), salt.InStartOrder(slices.Concat(had, asked))
	choice.added = lists.Without(choice.all, in.previous.Roles...)
	// Naming the minion's role or its master gives a masterless Salt its daemon.
	wantsDaemon := slices.Contains(req.Roles, salt.Minion) || (req.Master != "" && slices.Contains(asked, salt.Minion)) ||
		req.sets("master")
	choice.masterless = req.Masterless || (in.previous.Masterless && !wantsDaemon && slices.Contains(choice.all, salt.Minion))
	if in.previous.Masterless && !choice.masterless {
		choice.switchedOn = append(choice.switchedOn, minionUnit)
	}
	return choice, choice.checkSettings(req)
}

// chooseProxies returns a choice that has only the proxies filled in.
func (in *installer) chooseProxies(ctx context.Context) (choice roleChoice, _ error) {
	req := in.req
	choice.proxies, choice.retiredProxies = lists.Union(in.previous.Proxies, req.Proxies...), req.RemoveProxies
	choice.switchedOn = salt.UnitsOf([]string{salt.Proxy}, req.Proxies...)
	named := slices.Contains(req.Roles, salt.Proxy)
	if retires := slices.Contains(req.RemoveRoles, salt.Proxy); retires || (named && len(choice.proxies) == 0) {
		// The role then stands for the proxies that the machine runs.
		choice.proxies = lists.Union(choice.proxies, service.Instances(ctx, in.h, in.daemons.Init, salt.Proxy)...)
		if retires {
			choice.retiredProxies = lists.Union(choice.proxies, req.RemoveProxies...)
		}
	}
	choice.proxies = lists.Without(choice.proxies, choice.retiredProxies...)
	switch init := in.unitSystem(); {
	case (named || len(req.Proxies) > 0) && (in.platform.OS == "freebsd" || init == "openrc"):
		return choice, fmt.Errorf("saltup cannot write the services of proxies for %s. "+
			"Install the minion's role, which brings salt-proxy, and give each proxy a service of your own", in.platform.Init)
	case named && len(choice.proxies) == 0:
		return choice, usagef("Proxies", "the role proxy needs the id of each proxy: add Request.Proxies ID")
	}
	return choice, nil
}

// checkSettings refuses a setting that no role on the machine would read.
func (r roleChoice) checkSettings(req Request) error {
	for _, s := range req.settings() {
		switch {
		case len(r.readersOf(s.role)) > 0:
		case s.grain:
			return usagef("Grains", "grains are a minion's, and this machine is to have none: add minion to Request.Roles")
		case s.role == salt.Minion:
			return usagef("Settings", "Request.Settings gives %s to the minion, and this machine is to have none: "+
				"add minion to Request.Roles, or put master: or proxy: before the name", s.key)
		default:
			return usagef("Settings", "Request.Settings gives %s to the %s, and this machine is to have none: add %[2]s to Request.Roles",
				s.key, s.role)
		}
	}
	if req.MasterFinger != "" && !slices.ContainsFunc(r.asked, func(role string) bool { return salt.RoleNamed(role).MasterSetting != "" }) {
		return usagef("MasterFinger", "Request.MasterFinger is for a role that signs in to a master: add minion to Request.Roles")
	}
	return nil
}

// readersOf returns the roles of this install that read the configuration of a role. A syndic reads the minion's too.
func (r roleChoice) readersOf(configRole string) []string {
	return slices.DeleteFunc(slices.Clone(r.all), func(role string) bool {
		return salt.RoleNamed(role).ConfigRole != configRole && (role != salt.Syndic || configRole != salt.Minion)
	})
}

// units returns the daemons that some of the roles have in this install.
func (r roleChoice) units(roles []string) []salt.Unit {
	if r.masterless {
		roles = lists.Without(roles, salt.Minion)
	}
	return salt.UnitsOf(roles, r.proxies...)
}

// hasIdleMinion reports whether the minion's package is wanted without its daemon.
func (r roleChoice) hasIdleMinion() bool {
	return r.masterless || (slices.Contains(r.all, salt.Proxy) && !slices.Contains(r.all, salt.Minion))
}

// mainProgram is the launcher whose imports are checked on behalf of the whole install.
func (r roleChoice) mainProgram() string {
	return salt.Program(append(salt.OnlyDaemons(r.asked), r.asked...)[0])
}
