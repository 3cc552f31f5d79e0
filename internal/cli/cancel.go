package cli

import (
	"context"

	"github.com/spf13/cobra"

	"davit.dev/davit/internal/client"
	"davit.dev/davit/internal/wire"
)

func (p *program) cancelCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "cancel APP",
		Short:             "Stop an app's unfinished Build",
		Long:              "Stop an app's queued or running Build. The Release that is serving goes on serving.",
		Example:           "  davit cancel shop",
		Args:              arguments("APP"),
		ValidArgsFunction: p.complete(appNames),
		RunE: p.connected(func(ctx context.Context, c *client.Client, args []string) error {
			build, err := c.Cancel(ctx, args[0])
			if err != nil {
				return err
			}
			if build.Status == wire.Ready {
				return show(p, build, "The Build "+build.Build+" finished before it could be stopped")
			}
			return show(p, build, "Stopped the Build "+build.Build)
		}),
	}
}
