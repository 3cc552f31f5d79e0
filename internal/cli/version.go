package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"davit.dev/davit/internal/version"
)

func (p *program) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "version",
		Short:             "Print this program's version",
		Example:           "  davit version\n  davit version -o json",
		Args:              arguments(),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(*cobra.Command, []string) error {
			info := version.Get()
			return show(p, info, fmt.Sprintf("davit %s (%s, %s)", info.Version, info.Go, info.Platform))
		},
	}
}
