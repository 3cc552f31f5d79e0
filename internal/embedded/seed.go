package embedded

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	crdclient "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/typed/apiextensions/v1"
	crdlisters "k8s.io/apiextensions-apiserver/pkg/client/listers/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"

	"davit.dev/davit/internal/fault"
)

// seed writes the namespaces and CRDs that are missing or out of date, and waits until they are served.
func (s *Server) seed(ctx context.Context, cfg Config, loaded crdlisters.CustomResourceDefinitionLister) error {
	config := s.RESTConfig()
	config.ContentType = runtime.ContentTypeProtobuf
	core, err := coreclient.NewForConfig(config)
	if err != nil {
		return err
	}
	crds, err := crdclient.NewForConfig(config)
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, name := range cfg.Namespaces {
		group.Go(func() error {
			_, err := core.Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
			if err != nil && !apierrors.IsAlreadyExists(err) {
				return fmt.Errorf("create namespace %s: %w", name, err)
			}
			return nil
		})
	}
	for _, want := range cfg.CRDs {
		group.Go(func() error {
			crd, err := writeCRD(ctx, crds.CustomResourceDefinitions(), want)
			if apierrors.IsInvalid(err) {
				return fault.Errorf(fault.Invalid, "install CRD %s: %w; if a newer Davit has used this data directory, run that version", want.Name, err)
			} else if err != nil {
				return fmt.Errorf("install CRD %s: %w", want.Name, err)
			}
			return await(ctx, "CRD "+crd.Name, func() error { return checkServed(ctx, core.RESTClient(), loaded, crd) })
		})
	}
	group.Go(func() error {
		return await(ctx, "the API server", func() error { return core.RESTClient().Get().AbsPath("/healthz").Do(ctx).Error() })
	})
	return group.Wait()
}

// writeCRD writes only if the spec differs, because validating a schema is slow.
func writeCRD(ctx context.Context, crds crdclient.CustomResourceDefinitionInterface, want *apiextensionsv1.CustomResourceDefinition) (crd *apiextensionsv1.CustomResourceDefinition, err error) {
	want = want.DeepCopy()
	apiextensionsv1.SetObjectDefaults_CustomResourceDefinition(want)
	err = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		crd, err = crds.Get(ctx, want.Name, metav1.GetOptions{})
		switch {
		case apierrors.IsNotFound(err):
			crd, err = crds.Create(ctx, want, metav1.CreateOptions{})
		case err == nil && !equality.Semantic.DeepEqual(crd.Spec, want.Spec):
			crd.Spec, crd.Labels, crd.Annotations = want.Spec, want.Labels, want.Annotations
			crd, err = crds.Update(ctx, crd, metav1.UpdateOptions{})
		}
		return err
	})
	return crd, err
}

// checkServed returns nil once this generation of the CRD can be listed and is in discovery.
func checkServed(ctx context.Context, api rest.Interface, loaded crdlisters.CustomResourceDefinitionLister, crd *apiextensionsv1.CustomResourceDefinition) error {
	current, err := loaded.Get(crd.Name)
	if err != nil {
		return err
	}
	if current.Generation < crd.Generation || !apihelpers.IsCRDConditionTrue(current, apiextensionsv1.Established) {
		return errors.New("it is not established")
	}
	for _, v := range crd.Spec.Versions {
		if !v.Served {
			continue
		}
		// The first request compiles the schema, which here overlaps with the wait for discovery.
		if err := api.Get().AbsPath("/apis", crd.Spec.Group, v.Name, crd.Spec.Names.Plural).Param("limit", "1").Do(ctx).Error(); err != nil {
			return err
		}
		var listed metav1.APIResourceList
		if err := api.Get().AbsPath("/apis", crd.Spec.Group, v.Name).Do(ctx).Into(&listed); err != nil {
			return err
		}
		if !slices.ContainsFunc(listed.APIResources, func(r metav1.APIResource) bool { return r.Name == crd.Spec.Names.Plural }) {
			return errors.New("it is not in discovery")
		}
	}
	return nil
}

// await polls until check returns nil.
func await(ctx context.Context, what string, check func() error) error {
	var last error
	err := wait.PollUntilContextCancel(ctx, 5*time.Millisecond, true, func(context.Context) (bool, error) {
		last = check()
		return last == nil, nil
	})
	if err != nil {
		return fmt.Errorf("wait for %s: %w", what, errors.Join(err, last))
	}
	return nil
}
