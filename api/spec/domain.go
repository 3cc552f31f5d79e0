package spec

import (
	"fmt"
	"net/netip"
	"regexp"
	"slices"
)

// MaxDomains bounds an app's domains, and again its redirects.
const MaxDomains = 50

// Domain is a host name in lower case, such as "shop.example.com".
// +kubebuilder:validation:MaxLength=253
// +kubebuilder:validation:Pattern=`^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?[.])+[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$`
type Domain string

var domainPattern = regexp.MustCompile(`^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?[.])+[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$`)

// Validate reports whether d is well formed.
func (d Domain) Validate() error {
	_, notAddress := netip.ParseAddr(string(d))
	return unless(len(d) <= 253 && domainPattern.MatchString(string(d)) && notAddress != nil, fmt.Sprintf(
		"%.80q is not a domain; write it as shop.example.com, in lower-case ASCII (xn-- for other letters), with no scheme, port or wildcard", d))
}

// Redirect sends every request for one host to the same path at another.
type Redirect struct {
	// From is claimed by the app, as its domains are.
	From Domain `json:"from"`
	// To is usually one of the app's domains.
	To Domain `json:"to"`
}

// Hosts returns every host that s claims: its domains, and those that it redirects from.
func (s Serving) Hosts() []Domain {
	hosts := slices.Clone(s.Domains)
	for _, r := range s.Redirects {
		hosts = append(hosts, r.From)
	}
	return hosts
}

func (s Serving) validateDomains() error {
	if err := maxItems(len(s.Domains), MaxDomains); err != nil {
		return err
	}
	for i, d := range s.Domains {
		if err := d.Validate(); err != nil {
			return err
		} else if slices.Contains(s.Domains[:i], d) {
			return fmt.Errorf("%s is listed twice; list it once", d)
		}
	}
	return unless(len(s.Hosts()) == 0 || !s.IsPrivate(), "a private app cannot have domains or redirects; remove them, or make it public with `davit deploy --private=false`")
}

func (s Serving) validateRedirects() error {
	if err := maxItems(len(s.Redirects), MaxDomains); err != nil {
		return err
	}
	for i, r := range s.Redirects {
		for _, d := range []Domain{r.From, r.To} {
			if err := d.Validate(); err != nil {
				return err
			}
		}
		if slices.Contains(s.Hosts()[:len(s.Domains)+i], r.From) {
			return fmt.Errorf("%s is already a domain or a redirect of the app; list it once", r.From)
		} else if slices.Contains(s.Hosts()[len(s.Domains):], r.To) {
			return fmt.Errorf("%s leads to %s, which is redirected too; name the last host", r.From, r.To)
		}
	}
	return nil
}

// IsPrivate reports whether only other apps may reach the app.
func (s Serving) IsPrivate() bool { return s.Private != nil && *s.Private }
