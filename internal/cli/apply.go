package cli

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"davit.dev/davit/internal/client"
	"davit.dev/davit/internal/wire"
)

// maxManifestSize bounds each file of "davit apply".
const maxManifestSize = 4 << 20

func (p *program) applyCommand() *cobra.Command {
	var files []string
	cmd := &cobra.Command{
		Use:   "apply -f FILE",
		Short: "Create or change apps from manifests",
		Long: `Save the Apps, Secrets and Namespaces of YAML or JSON manifests, and wait until each App serves
what its manifest asks for. An object that names no namespace goes to that of -n.`,
		Example: `  davit apply -f shop.yaml
  davit apply -f secrets.yaml -f shop.yaml
  cat shop.yaml | davit apply -f -`,
		Args:              arguments(),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, _ []string) error { return p.apply(cmd.Context(), files) },
	}
	cmd.Flags().StringArrayVarP(&files, "filename", "f", nil, "a manifest `file`, or - for standard input (repeatable)")
	return cmd
}

func (p *program) apply(ctx context.Context, files []string) error {
	manifests, err := p.readManifests(files)
	if err != nil {
		return err
	}
	c, err := p.connect()
	if err != nil {
		return err
	}
	var applied []wire.Applied
	for i, manifest := range manifests {
		objects, err := c.Apply(ctx, bytes.NewReader(manifest))
		if err != nil {
			err = fmt.Errorf("%s: %w", inputName(files[i]), err)
			if len(applied) > 0 { // Those of earlier files stay saved.
				return cmp.Or(p.showApplied(applied), err)
			}
			return err
		}
		applied = append(applied, objects...)
	}
	if err := p.showApplied(applied); err != nil {
		return err
	}
	return p.awaitApps(ctx, *c, applied)
}

// readManifests reads every file before any is sent, so that a mistyped name changes nothing.
func (p *program) readManifests(files []string) ([][]byte, error) {
	if len(files) == 0 {
		return nil, usagef("-f is missing; name a manifest, or - for standard input")
	}
	if err := checkStdinOnce(files); err != nil {
		return nil, err
	}
	manifests := make([][]byte, len(files))
	for i, name := range files {
		var err error
		if manifests[i], err = p.read(name, maxManifestSize); err != nil {
			return nil, err
		}
	}
	return manifests, nil
}

func (p *program) showApplied(applied []wire.Applied) error {
	return list[wire.Applied]{
		header: []string{"KIND", "NAMESPACE", "NAME", "RESULT"},
		row:    func(a wire.Applied) []string { return []string{a.Kind, a.Namespace, a.Name, a.Result} },
		empty:  "There is nothing to apply. A manifest holds Apps, Secrets and Namespaces.",
	}.show(p, applied)
}

// awaitApps waits for every App, even after one has failed: the server is deploying them all.
func (p *program) awaitApps(ctx context.Context, c client.Client, applied []wire.Applied) error {
	ctx, release := interruptible(ctx)
	defer release()
	var failed []string
	seen := map[string]bool{}
	for _, object := range applied {
		c.Namespace = cmp.Or(object.Namespace, p.namespace)
		id := c.Namespace + "/" + object.Name
		if object.Kind != "App" || seen[id] {
			continue
		}
		seen[id] = true

		p.console.Say("Waiting for " + id)
		progress := p.console.Begin()
		app, err := c.Wait(ctx, object.Name, reportTo(progress))
		progress.End(err)
		switch {
		case err == nil:
			p.console.Say(serving(app))
		case ctx.Err() != nil:
			return fmt.Errorf("interrupted, but the deploys go on; check on them with %s", p.hint("apps -A"))
		default:
			p.console.Error(err)
			failed = append(failed, id)
		}
	}
	if len(failed) > 0 {
		return fmt.Errorf("the manifests were saved, but %s did not deploy; fix what is reported above and apply again", strings.Join(failed, ", "))
	}
	return nil
}
