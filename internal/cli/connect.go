package cli

import (
	"cmp"
	"context"
	"net/url"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"davit.dev/davit/internal/client"
	"davit.dev/davit/internal/datadir"
	"davit.dev/davit/internal/fault"
)

// connect finds the server: $DAVIT_SERVER, else the one that is using the data directory.
func (p *program) connect() (*client.Client, error) {
	server, token := strings.TrimSpace(os.Getenv("DAVIT_SERVER")), strings.TrimSpace(os.Getenv("DAVIT_TOKEN"))
	if strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, fault.Errorf(fault.Invalid, "DAVIT_TOKEN has characters that no token has; set it to the one line that `davit token create` printed")
	}
	if server != "" {
		return p.connectRemote(server, token)
	}
	dir, err := datadir.Find(p.data)
	if err != nil {
		return nil, err
	}
	server, adminToken, err := dir.Server()
	if err != nil {
		return nil, err
	}
	return &client.Client{URL: server, Token: cmp.Or(token, adminToken), Namespace: p.namespace}, nil
}

// connectRemote never falls back on the local token, which would give it to another machine.
func (p *program) connectRemote(server, token string) (*client.Client, error) {
	switch u, err := url.Parse(server); {
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || u.RawQuery != "" || u.Fragment != "":
		return nil, fault.Errorf(fault.Invalid, "DAVIT_SERVER is not a server's admin address; write it as http://HOST:PORT or https://HOST, with no credentials")
	case token == "":
		return nil, fault.Errorf(fault.Invalid, "DAVIT_SERVER is set and DAVIT_TOKEN is not; set it to a token from `davit token create`, or unset DAVIT_SERVER to use the local server")
	}
	return &client.Client{URL: server, Token: token, Namespace: p.namespace}, nil
}

// connected returns a command's RunE that finds the server, then calls run.
func (p *program) connected(run func(ctx context.Context, c *client.Client, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		c, err := p.connect()
		if err != nil {
			return err
		}
		return run(cmd.Context(), c, args)
	}
}
