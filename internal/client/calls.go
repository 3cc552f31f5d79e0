package client

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"strconv"

	"davit.dev/davit/api/spec"
	"davit.dev/davit/internal/doctor"
	"davit.dev/davit/internal/source"
	"davit.dev/davit/internal/wire"
)

// Server describes the server and the token in use.
func (c *Client) Server(ctx context.Context) (wire.Server, error) {
	return call[wire.Server](ctx, c, http.MethodGet, "/v1/server", nil)
}

// Doctor describes the server's machine.
func (c *Client) Doctor(ctx context.Context) (doctor.Report, error) {
	return call[doctor.Report](ctx, c, http.MethodGet, "/v1/doctor", nil)
}

// Apps lists the namespace's apps by name.
func (c *Client) Apps(ctx context.Context) ([]wire.App, error) {
	return call[[]wire.App](ctx, c, http.MethodGet, c.namespacePath("/apps"), nil)
}

// AllApps lists the apps of every namespace that the token may see.
func (c *Client) AllApps(ctx context.Context) ([]wire.App, error) {
	return call[[]wire.App](ctx, c, http.MethodGet, "/v1/apps", nil)
}

// App describes one app.
func (c *Client) App(ctx context.Context, app string) (wire.App, error) {
	return call[wire.App](ctx, c, http.MethodGet, c.appPath(app, ""), nil)
}

// Releases lists an app's Releases, newest first.
func (c *Client) Releases(ctx context.Context, app string) ([]wire.Release, error) {
	return call[[]wire.Release](ctx, c, http.MethodGet, c.appPath(app, "/releases"), nil)
}

// Builds lists an app's Builds, newest first.
func (c *Client) Builds(ctx context.Context, app string) ([]wire.Build, error) {
	return call[[]wire.Build](ctx, c, http.MethodGet, c.appPath(app, "/builds"), nil)
}

// Env lists an app's variables.
func (c *Client) Env(ctx context.Context, app string) ([]wire.Variable, error) {
	return call[[]wire.Variable](ctx, c, http.MethodGet, c.appPath(app, "/env"), nil)
}

// SourceIndex lists the files of the app's newest source. It is empty if the server has none.
func (c *Client) SourceIndex(ctx context.Context, app string) (source.Index, error) {
	return call[source.Index](ctx, c, http.MethodGet, c.appPath(app, "/source"), nil)
}

// Upload stores an archive as a source of the app. If base is set, the archive is a delta to it.
func (c *Client) Upload(ctx context.Context, app, base string, archive io.Reader) (wire.Upload, error) {
	return call[wire.Upload](ctx, c, http.MethodPost, c.appPath(app, "/source?base="+url.QueryEscape(base)), archive)
}

// Deploy creates or changes an app, and returns when its URL serves the new Release.
func (c *Client) Deploy(ctx context.Context, app string, deploy wire.Deploy, report func(wire.Event)) (wire.App, error) {
	return c.follow(ctx, http.MethodPost, c.appPath(app, "/deploy"), encode(deploy), report)
}

// ChangeEnv changes an app's variables, and returns when they are in force.
func (c *Client) ChangeEnv(ctx context.Context, app string, change wire.EnvChange, report func(wire.Event)) (wire.App, error) {
	return c.follow(ctx, http.MethodPatch, c.appPath(app, "/env"), encode(change), report)
}

// Rollback returns when an earlier Release has the app's traffic.
func (c *Client) Rollback(ctx context.Context, app string, to wire.Rollback, report func(wire.Event)) (wire.App, error) {
	return c.follow(ctx, http.MethodPost, c.appPath(app, "/rollback"), encode(to), report)
}

// SetTraffic returns when the app's requests are divided as the shares say.
func (c *Client) SetTraffic(ctx context.Context, app string, shares []wire.Share, report func(wire.Event)) (wire.App, error) {
	return c.follow(ctx, http.MethodPut, c.appPath(app, "/traffic"), encode(shares), report)
}

// Domains lists an app's own hosts.
func (c *Client) Domains(ctx context.Context, app string) ([]wire.Domain, error) {
	return call[[]wire.Domain](ctx, c, http.MethodGet, c.appPath(app, "/domains"), nil)
}

// SetDomain returns the app's domains once it answers at this one.
func (c *Client) SetDomain(ctx context.Context, app string, domain spec.Domain, change wire.DomainChange) ([]wire.Domain, error) {
	return call[[]wire.Domain](ctx, c, http.MethodPut, c.appPath(app, "/domains/"+url.PathEscape(string(domain))), encode(change))
}

// RemoveDomain returns the app's domains once it no longer answers at this one.
func (c *Client) RemoveDomain(ctx context.Context, app string, domain spec.Domain) ([]wire.Domain, error) {
	return call[[]wire.Domain](ctx, c, http.MethodDelete, c.appPath(app, "/domains/"+url.PathEscape(string(domain))), nil)
}

// Wait returns when the app's spec is in force.
func (c *Client) Wait(ctx context.Context, app string, report func(wire.Event)) (wire.App, error) {
	return c.follow(ctx, http.MethodGet, c.appPath(app, "/progress"), nil, report)
}

// LogOptions chooses which of an app's log lines to read.
type LogOptions struct {
	// Build is the name of a Build or "latest". Unset, the log is the app's own.
	Build string
	// Access chooses the log of the app's requests.
	Access bool
	// Tail is how many of the last lines to begin with; 0 is all.
	Tail   int
	Follow bool
}

// Logs reports an app's log lines as events.
func (c *Client) Logs(ctx context.Context, app string, opts LogOptions, report func(wire.Event)) error {
	query := url.Values{"build": {opts.Build}, "tail": {strconv.Itoa(opts.Tail)}, "follow": {strconv.FormatBool(opts.Follow)}}
	if opts.Access {
		query.Set("access", "true")
	}
	_, err := c.follow(ctx, http.MethodGet, c.appPath(app, "/logs?"+query.Encode()), nil, report)
	return err
}

// Sleep returns when the app has no instance.
func (c *Client) Sleep(ctx context.Context, app string) (wire.App, error) {
	return call[wire.App](ctx, c, http.MethodPost, c.appPath(app, "/sleep"), nil)
}

// Wake returns when the app has a healthy instance.
func (c *Client) Wake(ctx context.Context, app string) (wire.App, error) {
	return call[wire.App](ctx, c, http.MethodPost, c.appPath(app, "/wake"), nil)
}

// Cancel stops the app's unfinished Build, and returns it once it has ended.
func (c *Client) Cancel(ctx context.Context, app string) (wire.Build, error) {
	return call[wire.Build](ctx, c, http.MethodPost, c.appPath(app, "/cancel"), nil)
}

// Delete returns the app as it was, once it is gone.
func (c *Client) Delete(ctx context.Context, app string) (wire.App, error) {
	return call[wire.App](ctx, c, http.MethodDelete, c.appPath(app, ""), nil)
}

// Apply saves the Apps, Secrets and Namespaces of a YAML or JSON manifest, without waiting for them.
func (c *Client) Apply(ctx context.Context, manifest io.Reader) ([]wire.Applied, error) {
	return call[[]wire.Applied](ctx, c, http.MethodPost, c.namespacePath("/apply"), manifest)
}

// Tokens lists the tokens by name, without their secrets.
func (c *Client) Tokens(ctx context.Context) ([]wire.Token, error) {
	return call[[]wire.Token](ctx, c, http.MethodGet, "/v1/tokens", nil)
}

// CreateToken returns the new token with its secret.
func (c *Client) CreateToken(ctx context.Context, token wire.Token) (wire.Token, error) {
	return call[wire.Token](ctx, c, http.MethodPost, "/v1/tokens", encode(token))
}

// RevokeToken returns the token that was revoked.
func (c *Client) RevokeToken(ctx context.Context, name string) (wire.Token, error) {
	return call[wire.Token](ctx, c, http.MethodDelete, "/v1/tokens/"+url.PathEscape(name), nil)
}
