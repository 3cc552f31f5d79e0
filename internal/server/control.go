package server

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/yaml"

	v1 "davit.dev/davit/api/v1"
	"davit.dev/davit/internal/access"
	"davit.dev/davit/internal/controller/app"
	"davit.dev/davit/internal/controller/build"
	"davit.dev/davit/internal/controller/release"
	"davit.dev/davit/internal/doctor"
	"davit.dev/davit/internal/embedded"
	"davit.dev/davit/internal/embedded/collector"
	"davit.dev/davit/internal/gateway"
)

// startControlPlane returns once the controllers have put every app's routes back.
func (s *server) startControlPlane(ctx context.Context) error {
	api, err := s.startAPI(ctx)
	if err != nil {
		return err
	}
	mgr, err := newManager(api.RESTConfig())
	if err != nil {
		return fmt.Errorf("set up the controllers: %w", err)
	}
	s.tokens.Client = mgr.GetClient()
	if err := s.register(ctx, mgr); err != nil {
		return fmt.Errorf("set up the controllers: %w", err)
	}
	s.run(ctx, "the controllers", mgr.Start)
	select {
	case <-s.apps.Restored():
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	s.kubeconfig, err = api.Kubeconfig(s.tokens.Owner)
	return err
}

func (s *server) startAPI(ctx context.Context) (*embedded.Server, error) {
	owner, err := s.Data.AdminToken()
	if err != nil {
		return nil, fmt.Errorf("read the admin token: %w", err)
	}
	s.tokens = &access.Tokens{Owner: owner}
	crds, err := readCRDs()
	if err != nil {
		return nil, fmt.Errorf("read the built-in CRDs: %w", err)
	}
	api, err := embedded.Start(ctx, embedded.Config{
		Dir: s.Data.Control(), CRDs: crds, Version: s.Version,
		Namespaces: []string{metav1.NamespaceDefault, v1.SystemNamespace},
		Authorize:  access.Authorize, Admit: access.Admit,
		Authenticate: func(ctx context.Context, token string) (user.Info, bool, error) {
			// Tokens are read through the controllers' cache, which needs the API server first.
			select {
			case <-s.apps.Restored():
				return s.tokens.User(ctx, token)
			case <-ctx.Done():
				return nil, false, context.Cause(ctx)
			}
		},
	})
	if err != nil {
		return nil, fmt.Errorf("start the API server: %w", err)
	}
	s.onStop(api.Close)
	s.watch(ctx, "the API server", api.Failed())
	return api, nil
}

func readCRDs() ([]*apiextensionsv1.CustomResourceDefinition, error) {
	files, err := v1.CRDs()
	if err != nil {
		return nil, err
	}
	names, err := fs.Glob(files, "*.yaml")
	crds := make([]*apiextensionsv1.CustomResourceDefinition, len(names))
	for i, name := range names {
		data, readErr := fs.ReadFile(files, name)
		err = errors.Join(err, readErr, yaml.Unmarshal(data, &crds[i]))
	}
	return crds, err
}

func newManager(config *rest.Config) (manager.Manager, error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(corev1.AddToScheme(scheme), eventsv1.AddToScheme(scheme), v1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	return manager.New(config, manager.Options{
		Scheme:  scheme,
		Metrics: metricsserver.Options{BindAddress: "0"}, // The default listens on every interface.
		Cache:   cache.Options{DefaultTransform: cache.TransformStripManagedFields()},
		Client:  client.Options{FieldOwner: "davit", Cache: &client.CacheOptions{EnableReadYourWritesConsistency: new(true)}},
	})
}

func (s *server) register(ctx context.Context, mgr manager.Manager) error {
	key, err := s.Data.HashKey()
	if err != nil {
		return err
	}
	apps := app.Config{Engine: s.engine, Target: s.target, Store: s.store, Keep: s.Keep, HashKey: []byte(key)}
	builds, releases := &build.Reconciler{Engine: s.engine}, &release.Reconciler{Target: s.target}
	admin := &gateway.Gateway{
		Client: mgr.GetClient(), Tokens: s.tokens, Store: s.store, Target: s.target, Version: s.Version,
		Examine: func(ctx context.Context) doctor.Report {
			return doctor.Examine(ctx, s.Data, s.engine.Toolchains, s.engine.Sandbox.Protections())
		},
		Metrics: promhttp.HandlerFor(metrics.Registry, promhttp.HandlerOpts{}),
	}
	s.adminHandler = endingWith(ctx, admin.Handler())
	s.onStop(func() error {
		builds.Wait()
		releases.Wait()
		s.apps.Wait()
		return nil
	})
	return errors.Join(
		s.apps.Register(ctx, mgr, apps), builds.Register(mgr), releases.Register(mgr), admin.Watch(ctx, mgr.GetCache()),
		collector.Register(mgr, &v1.App{}, &v1.Build{}, &v1.Release{}, &corev1.Secret{}, &corev1.ConfigMap{}),
	)
}
