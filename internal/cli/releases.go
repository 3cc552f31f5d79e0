package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"davit.dev/davit/internal/client"
	"davit.dev/davit/internal/wire"
)

func (p *program) releasesCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "releases APP",
		Short: "List an app's Releases",
		Long: `List the Releases that are kept of an app, newest first, with each one's share of the traffic.
A Release is an artifact and the configuration that it runs with.`,
		Example:           "  davit releases shop\n  davit releases shop -o json",
		Args:              arguments("APP"),
		ValidArgsFunction: p.complete(appNames),
		RunE: p.connected(func(ctx context.Context, c *client.Client, args []string) error {
			releases, err := c.Releases(ctx, args[0])
			if err != nil {
				return err
			}
			return list[wire.Release]{
				header: []string{"RELEASE", "STATUS", "TRAFFIC", "BUILD", "COMMIT", "CREATED", "URL"},
				row:    releaseRow,
				empty:  args[0] + " has no Releases. Each successful build makes one; see " + p.hint("status", args[0]) + ".",
			}.show(p, releases)
		}),
	}
}

func releaseRow(r wire.Release) []string {
	var traffic string
	if r.Percent > 0 {
		traffic = fmt.Sprintf("%d%%", r.Percent)
	}
	return []string{r.Release, verdict(r.Outcome), traffic, r.Build, fmt.Sprintf("%.7s", r.Commit), ago(r.Created), r.URL}
}

func releaseNames(ctx context.Context, c *client.Client, args []string) ([]string, error) {
	releases, err := c.Releases(ctx, args[0])
	return namesOf(releases, func(r wire.Release) string { return r.Release }), err
}
