package cli

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"davit.dev/davit/internal/client"
	"davit.dev/davit/internal/wire"
)

// completionTimeout is how long a shell may hang on a server that does not answer.
const completionTimeout = 2 * time.Second

func (p *program) completionCommand() *cobra.Command {
	shells := []string{"bash", "zsh", "fish", "powershell"}
	return &cobra.Command{
		Use:   "completion SHELL",
		Short: "Print a shell's completion script",
		Long: `Print the completion script for bash, zsh, fish or powershell. It completes commands and flags,
and asks the server for the names of apps, Releases, Builds, variables and tokens.`,
		Example: `  source <(davit completion bash)
  davit completion zsh > "${fpath[1]}/_davit"
  davit completion fish > ~/.config/fish/completions/davit.fish`,
		Args:      arguments("SHELL"),
		ValidArgs: shells,
		RunE: func(cmd *cobra.Command, args []string) error {
			switch root := cmd.Root(); args[0] {
			case "bash":
				return root.GenBashCompletionV2(p.stdout, true)
			case "zsh":
				return root.GenZshCompletion(p.stdout)
			case "fish":
				return root.GenFishCompletion(p.stdout, true)
			case "powershell":
				return root.GenPowerShellCompletionWithDesc(p.stdout)
			}
			return asUsage(oneOf(shells...)(args[0]))
		},
	}
}

// lookup asks the server for the words that can follow args.
type lookup func(ctx context.Context, c *client.Client, args []string) ([]string, error)

// plainName keeps out of completions whatever a shell might take for more than a word.
var plainName = regexp.MustCompile(`^\w[\w.-]*$`)

// complete completes each argument with the lookup at its position.
func (p *program) complete(lookups ...lookup) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
		if len(args) >= len(lookups) {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return p.offer(cmd.Context(), lookups[len(args)], args, prefix), cobra.ShellCompDirectiveNoFileComp
	}
}

// offer is silent about failures: the user is in the middle of a line.
func (p *program) offer(ctx context.Context, find lookup, args []string, prefix string) []string {
	c, err := p.connect()
	if err != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, completionTimeout)
	defer cancel()
	words, err := find(ctx, c, args)
	if err != nil {
		return nil
	}
	return slices.DeleteFunc(words, func(w string) bool { return !strings.HasPrefix(w, prefix) || !plainName.MatchString(w) })
}

func appNames(ctx context.Context, c *client.Client, _ []string) ([]string, error) {
	apps, err := c.Apps(ctx)
	return namesOf(apps, func(a wire.App) string { return a.App }), err
}

func namesOf[T any](items []T, name func(T) string) []string {
	names := make([]string, len(items))
	for i, item := range items {
		names[i] = name(item)
	}
	return names
}

// completeFlagWith can only fail for a flag that the code beside it forgot to define.
func completeFlagWith(cmd *cobra.Command, flag string, complete cobra.CompletionFunc) {
	if err := cmd.RegisterFlagCompletionFunc(flag, complete); err != nil {
		panic(err)
	}
}

func completeFlag(cmd *cobra.Command, flag string, choices ...string) {
	completeFlagWith(cmd, flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
}

func completeDirectory(cmd *cobra.Command, flag string) {
	completeFlagWith(cmd, flag, directories)
}

func directories(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return nil, cobra.ShellCompDirectiveFilterDirs
}
