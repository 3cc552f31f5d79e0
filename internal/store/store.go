// Package store keeps what each app has outside the API server: sources, artifacts and logs.
package store

import (
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	v1 "davit.dev/davit/api/v1"
	"davit.dev/davit/internal/artifact"
	"davit.dev/davit/internal/datadir"
	"davit.dev/davit/internal/logs"
	"davit.dev/davit/internal/registry"
	"davit.dev/davit/internal/source"
)

// Store is the same for every engine and target.
type Store struct {
	Data     datadir.Dir
	Registry *registry.Registry
	Logs     *logs.Store
}

// Sources returns an app's snapshots.
func (s *Store) Sources(app types.NamespacedName) source.Store {
	return source.Store{Dir: filepath.Join(s.Data.Sources(), app.Namespace, app.Name)}
}

// Artifacts returns an app's repository in the registry.
func (s *Store) Artifacts(app types.NamespacedName) artifact.Repository {
	return s.Registry.Repository(app.String())
}

// RunLog names the log that an app's instances share.
func RunLog(app types.NamespacedName) string { return path.Join(app.String(), "run") }

// ReleaseCommandSource marks, in an app's log, the lines of a Release's release command.
func ReleaseCommandSource(release string) string { return release + "/release" }

// BuildLog names a Build's log. A Build that is tried again keeps its name but gets a new log.
func BuildLog(b *v1.Build) string { return path.Join(buildLogs(b.AppKey()), string(b.UID)) }

func buildLogs(app types.NamespacedName) string { return path.Join(app.String(), "builds") }

// Retain deletes whatever of an app's is not needed by the App, or by these Builds and Releases.
func (s *Store) Retain(ctx context.Context, app *v1.App, builds []v1.Build, releases []v1.Release) error {
	key := types.NamespacedName{Namespace: app.Namespace, Name: app.Name}
	snapshots := []string{app.Spec.Source.Upload}
	if app.Status.Source != nil {
		snapshots = append(snapshots, app.Status.Source.Snapshot)
	}
	var tags, digests, logNames []string
	for _, b := range builds {
		snapshots = append(snapshots, b.Spec.Inputs.Snapshot)
		tags = append(tags, b.Name)
		logNames = append(logNames, path.Base(BuildLog(&b)))
	}
	for _, r := range releases {
		snapshots = append(snapshots, r.Spec.Source.Upload)
		digests = append(digests, r.Spec.Artifact)
	}
	return errors.Join(
		s.Sources(key).Retain(snapshots, time.Now()),
		s.Registry.Retain(ctx, key.String(), tags, digests),
		s.retainLogs(buildLogs(key), logNames),
	)
}

func (s *Store) retainLogs(dir string, keep []string) error {
	names, err := s.Logs.Names(dir)
	for _, name := range names {
		if name = path.Base(name); !slices.Contains(keep, name) {
			err = errors.Join(err, s.Logs.Remove(path.Join(dir, name)))
		}
	}
	return err
}

// Remove deletes everything of an app's.
func (s *Store) Remove(ctx context.Context, app types.NamespacedName) error {
	if err := errors.Join(s.Registry.Retain(ctx, app.String(), nil, nil), s.Logs.Remove(app.String())); err != nil {
		return err
	}
	return os.RemoveAll(s.Sources(app).Dir) // Last, so that Idle finds a removal that was cut short.
}

// Idle lists the apps that have sources and have been sent none since a given time. An upload
// comes before its App, so some may have no App and never get one.
func (s *Store) Idle(since time.Time) ([]types.NamespacedName, error) {
	namespaces, err := os.ReadDir(s.Data.Sources())
	var apps []types.NamespacedName
	for _, namespace := range namespaces {
		entries, readErr := os.ReadDir(filepath.Join(s.Data.Sources(), namespace.Name()))
		err = errors.Join(err, readErr)
		for _, entry := range entries {
			if info, err := entry.Info(); err == nil && info.ModTime().Before(since) {
				apps = append(apps, types.NamespacedName{Namespace: namespace.Name(), Name: entry.Name()})
			}
		}
	}
	return apps, err
}
