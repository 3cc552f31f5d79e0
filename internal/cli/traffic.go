package cli

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"davit.dev/davit/internal/client"
	"davit.dev/davit/internal/wire"
)

const maxShares = 5

func (p *program) trafficCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "traffic APP [RELEASE=PERCENT...]",
		Short: "Show or divide an app's traffic among its Releases",
		Long: `Show each Release's share of an app's requests, or set the shares. They add up to 100, and each
request is assigned at random. "latest" stands for the Release of the App's present source and
settings. While no share is given to it, nothing new is released until the next deploy.`,
		Example:           "  davit traffic shop\n  davit traffic shop v3=90 v4=10\n  davit traffic shop latest=100",
		Args:              arguments("APP", "[SHARE...]"),
		ValidArgsFunction: p.complete(appNames),
		RunE: func(cmd *cobra.Command, args []string) error {
			shares, err := parseShares(args[1:])
			if err != nil {
				return err
			}
			return p.connected(func(ctx context.Context, c *client.Client, args []string) error {
				if len(shares) > 0 {
					if _, err := p.follow(ctx, args[0], func(ctx context.Context, report func(wire.Event)) (wire.App, error) {
						return c.SetTraffic(ctx, args[0], shares, report)
					}); err != nil {
						return err
					}
				}
				return p.showTraffic(ctx, c, args[0])
			})(cmd, args)
		},
	}
}

func parseShares(args []string) (shares []wire.Share, err error) {
	var sum int32
	for _, arg := range args {
		release, number, _ := strings.Cut(arg, "=")
		percent, err := strconv.ParseInt(strings.TrimSuffix(number, "%"), 10, 32)
		if err != nil || percent < 0 || percent > 100 || !plainName.MatchString(release) {
			return nil, usagef("%.70q is not a share; write RELEASE=PERCENT, such as v3=90 or latest=10", redact(arg))
		}
		shares, sum = append(shares, wire.Share{Release: release, Percent: int32(percent)}), sum+int32(percent)
	}
	switch {
	case len(shares) > maxShares:
		return nil, usagef("there are %d shares and the limit is %d; remove some", len(shares), maxShares)
	case len(shares) > 0 && sum != 100:
		return nil, usagef("the percentages add up to %d; make them add up to 100", sum)
	}
	return shares, nil
}

func (p *program) showTraffic(ctx context.Context, c *client.Client, app string) error {
	releases, err := c.Releases(ctx, app)
	if err != nil {
		return err
	}
	return list[wire.Release]{
		header: []string{"RELEASE", "TRAFFIC", "URL"},
		row:    func(r wire.Release) []string { return []string{r.Release, fmt.Sprintf("%d%%", r.Percent), r.URL} },
		empty:  app + " has no Release that serves; see " + p.hint("status", app) + ".",
	}.show(p, slices.DeleteFunc(releases, func(r wire.Release) bool { return r.Percent == 0 }))
}
