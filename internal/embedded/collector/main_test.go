package collector_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"testing"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clientscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"davit.dev/davit/internal/embedded"
	"davit.dev/davit/internal/embedded/collector"
	"davit.dev/davit/internal/testenv"
)

var (
	server *embedded.Server
	scheme = runtime.NewScheme()
)

// Widget is a custom resource with nothing but metadata.
type Widget struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
}

type WidgetList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata"`
	Items           []Widget `json:"items"`
}

func (w *Widget) DeepCopyObject() runtime.Object { return &Widget{w.TypeMeta, *w.DeepCopy()} }

func (l *WidgetList) DeepCopyObject() runtime.Object {
	out := &WidgetList{TypeMeta: l.TypeMeta, ListMeta: *l.DeepCopy()}
	for _, w := range l.Items {
		out.Items = append(out.Items, *w.DeepCopyObject().(*Widget))
	}
	return out
}

func TestMain(m *testing.M) {
	if err := runTests(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runTests(m *testing.M) error {
	logger := logr.FromSlogHandler(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError}))
	klog.SetLogger(logger)
	log.SetLogger(logger)

	version := schema.GroupVersion{Group: "example.com", Version: "v1"}
	scheme.AddKnownTypes(version, &Widget{}, &WidgetList{})
	metav1.AddToGroupVersion(scheme, version)
	if err := clientscheme.AddToScheme(scheme); err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "collector")
	if err != nil {
		return err
	}
	server, err = embedded.Start(context.Background(), embedded.Config{Dir: dir, CRDs: []*apiextensionsv1.CustomResourceDefinition{{
		ObjectMeta: metav1.ObjectMeta{Name: "widgets.example.com"},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: version.Group,
			Scope: apiextensionsv1.NamespaceScoped,
			Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: "Widget", Plural: "widgets"},
			Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
				Name: version.Version, Served: true, Storage: true,
				Schema: &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object"}},
			}},
		},
	}}})
	if err == nil {
		m.Run()
		err = server.Close()
	}
	return errors.Join(err, os.RemoveAll(dir))
}

// world is one test's namespace. Its reads are live.
type world struct {
	*testing.T
	api client.Client
	ns  *corev1.Namespace
}

func newWorld(t *testing.T) world {
	w := world{T: t, ns: &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}}
	var err error
	w.api, err = client.New(server.RESTConfig(), client.Options{Scheme: scheme})
	w.check(err)
	w.check(w.api.Create(t.Context(), w.ns))
	return w
}

// collect runs the collector until the test ends. Its cache does not see what hidden selects.
func (w world) collect(hidden map[client.Object]cache.ByObject) {
	mgr, err := manager.New(server.RESTConfig(), manager.Options{
		Scheme:     scheme,
		Metrics:    metrics.Options{BindAddress: "0"},
		Cache:      cache.Options{DefaultTransform: cache.TransformStripManagedFields(), ByObject: hidden},
		Client:     client.Options{Cache: &client.CacheOptions{EnableReadYourWritesConsistency: new(true)}},
		Controller: config.Controller{SkipNameValidation: new(true)},
	})
	w.check(err)
	w.check(collector.Register(mgr, &Widget{}, &corev1.Secret{}, &corev1.ConfigMap{}))
	done := make(chan error)
	go func() { done <- mgr.Start(w.Context()) }()
	w.Cleanup(func() { w.check(<-done) })
}

func (w world) check(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// create stores obj, with blocking references to its owners.
func (w world) create(obj client.Object, name string, owners ...client.Object) client.Object {
	w.Helper()
	obj.SetNamespace(w.ns.Name)
	obj.SetName(name)
	for _, owner := range owners {
		w.check(controllerutil.SetOwnerReference(owner, obj, scheme, controllerutil.WithBlockOwnerDeletion(true)))
	}
	w.check(w.api.Create(w.Context(), obj))
	return obj
}

func (w world) delete(obj client.Object, policy metav1.DeletionPropagation) {
	w.Helper()
	w.check(w.api.Delete(w.Context(), obj, client.PropagationPolicy(policy)))
}

// exists also refreshes obj.
func (w world) exists(obj client.Object) bool {
	w.Helper()
	obj.SetOwnerReferences(nil)
	err := w.api.Get(w.Context(), client.ObjectKeyFromObject(obj), obj)
	w.check(client.IgnoreNotFound(err))
	return !apierrors.IsNotFound(err)
}

func (w world) wantKept(objs ...client.Object) {
	w.Helper()
	for _, obj := range objs {
		if !w.exists(obj) {
			w.Errorf("%s was deleted", obj.GetName())
		}
	}
}

func (w world) awaitGone(objs ...client.Object) {
	w.Helper()
	for _, obj := range objs {
		testenv.Eventually(w, obj.GetName()+" is gone", func() bool { return !w.exists(obj) })
	}
}

// held returns a Secret whose deletion waits for [world.letGo].
func held() *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Finalizers: []string{"example.com/hold"}}}
}

func (w world) awaitDeleting(obj client.Object) {
	w.Helper()
	testenv.Eventually(w, obj.GetName()+" is being deleted", func() bool { return w.exists(obj) && obj.GetDeletionTimestamp() != nil })
}

func (w world) letGo(obj client.Object) {
	w.Helper()
	obj.SetFinalizers(nil)
	w.check(w.api.Update(w.Context(), obj))
}
