package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"davit.dev/davit/internal/client"
	"davit.dev/davit/internal/wire"
)

func (p *program) appsCommand() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:   "apps",
		Short: "List apps",
		Long: `List apps, with the state of each, the Release that it serves and how its latest deploy went.
After a failed deploy the Release before it goes on serving.`,
		Example:           "  davit apps\n  davit apps -n staging\n  davit apps -A -o json",
		Args:              arguments(),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: p.connected(func(ctx context.Context, c *client.Client, _ []string) error {
			fetch := c.Apps
			if all {
				fetch = c.AllApps
			}
			apps, err := fetch(ctx)
			if err != nil {
				return err
			}
			return p.appList(all).show(p, apps)
		}),
	}
	cmd.Flags().BoolVarP(&all, "all-namespaces", "A", false, "list the apps of every namespace")
	return cmd
}

func (p *program) appList(all bool) list[wire.App] {
	l := list[wire.App]{
		header: []string{"APP", "STATE", "RELEASE", "DEPLOY", "URL"},
		row:    appRow,
		empty:  "There are no apps in the namespace " + p.namespace + ". Deploy one with " + p.hint("deploy DIR") + ".",
	}
	if all {
		l.header = slices.Insert(l.header, 0, "NAMESPACE")
		l.row = func(a wire.App) []string { return slices.Insert(appRow(a), 0, a.Namespace) }
		l.empty = "There are no apps. Deploy one with " + p.hint("deploy DIR") + "."
	}
	return l
}

func appRow(a wire.App) []string {
	state := a.State
	if a.Problem != "" {
		state += " (failing)"
	}
	return []string{a.App, state, a.Release, verdict(a.Deploy), a.URL}
}
