package native

import (
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"davit.dev/davit/api/spec"
	"davit.dev/davit/internal/fault"
)

// CheckDomains reports the first host that the app could not have if it asked now.
func (t *Target) CheckDomains(app types.NamespacedName, hosts []spec.Domain) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, host := range hosts {
		if err := t.mayClaim(app, host); err != nil {
			return err
		}
	}
	return nil
}

// mayClaim needs the lock. The public table is the one record of who has which host.
func (t *Target) mayClaim(app types.NamespacedName, host spec.Domain) error {
	if name, domain, _ := strings.Cut(string(host), "."); domain == t.Base.Hostname() {
		return fault.Errorf(fault.Invalid, "%s is kept for the app named %s, as is every host directly under %s; use another domain, or give an app that name", host, name, domain)
	}
	route := t.Router.Public.Get(string(host))
	if route == nil || route.App == app.String() {
		return nil
	}
	t.refused[app] = true
	owner := "an app in another namespace"
	if name, ok := strings.CutPrefix(route.App, app.Namespace+"/"); ok {
		owner = "the app " + name
	}
	return fault.Errorf("DomainTaken", "the domain %s belongs to %s; remove it there first", host, owner)
}

// released needs the lock. It lets the apps that were refused a host ask again.
func (t *Target) released() {
	for app := range t.refused {
		t.Engine.Changed(app)
	}
	clear(t.refused)
}
