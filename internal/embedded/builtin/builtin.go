// Package builtin serves the kinds of Kubernetes itself that Davit needs: Namespaces, Secrets,
// ConfigMaps and Events. Their upstream implementation is in k8s.io/kubernetes, which cannot be
// imported without replace directives.
package builtin

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/server"

	"davit.dev/davit/internal/embedded/etcd"
)

// API is the storage of the built-in kinds.
type API struct {
	scheme *runtime.Scheme
	stores map[string]*store // by plural name
}

// kind is a [resource] of whichever type.
type kind interface {
	register(*runtime.Scheme) error
	open(*runtime.Scheme, etcd.Storage) (*store, error)
}

// New returns the built-in kinds, stored in db.
func New(db *etcd.DB) (*API, error) {
	// Handlers convert through an internal version. The core/v1 types serve as that too.
	scheme := Scheme()
	scheme.AddKnownTypes(internal(corev1.GroupName), coreTypes()...)
	scheme.AddKnownTypes(internal(eventsv1.GroupName), &corev1.Event{}, &corev1.EventList{})
	if err := registerEventsGroup(scheme); err != nil {
		return nil, err
	}
	wire := protobuf.NewSerializer(scheme, scheme)
	codec := serializer.NewCodecFactory(scheme).CodecForVersions(wire, wire, corev1.SchemeGroupVersion, runtime.InternalGroupVersioner)

	api := &API{scheme: scheme, stores: map[string]*store{}}
	for _, k := range []kind{namespaces(), secrets(), configMaps(), events()} {
		if err := k.register(scheme); err != nil {
			return nil, err
		}
		s, err := k.open(scheme, etcd.Storage{DB: db, Codec: codec})
		if err != nil {
			return nil, err
		}
		api.stores[s.DefaultQualifiedResource.Resource] = s
	}
	return api, nil
}

// Install serves core/v1 and, over the same Events, events.k8s.io/v1.
func (a *API) Install(s *server.GenericAPIServer) error {
	group := func(name string, stores map[string]rest.Storage) *server.APIGroupInfo {
		info := server.NewDefaultAPIGroupInfo(name, a.scheme, metav1.ParameterCodec, serializer.NewCodecFactory(a.scheme))
		info.VersionedResourcesStorageMap["v1"] = stores
		return &info
	}
	core := map[string]rest.Storage{}
	for name, s := range a.stores {
		core[name] = s
	}
	if err := s.InstallLegacyAPIGroup(server.DefaultLegacyAPIPrefix, group(corev1.GroupName, core)); err != nil {
		return fmt.Errorf("install core/v1: %w", err)
	}
	if err := s.InstallAPIGroup(group(eventsv1.GroupName, map[string]rest.Storage{"events": a.stores["events"]})); err != nil {
		return fmt.Errorf("install events.k8s.io/v1: %w", err)
	}
	return nil
}

// Namespace reads a namespace from storage.
func (a *API) Namespace(ctx context.Context, name string) (*corev1.Namespace, error) {
	// The store takes its scope, and the resource that its errors name, from the context.
	ctx = request.WithRequestInfo(request.WithNamespace(ctx, ""), &request.RequestInfo{Resource: "namespaces"})
	obj, err := a.stores["namespaces"].Get(ctx, name, &metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	return obj.(*corev1.Namespace), nil
}

// Scheme returns the built-in kinds as clients see them.
func Scheme() *runtime.Scheme {
	scheme := runtime.NewScheme()
	scheme.AddKnownTypes(corev1.SchemeGroupVersion, coreTypes()...)
	scheme.AddKnownTypes(eventsv1.SchemeGroupVersion, &eventsv1.Event{}, &eventsv1.EventList{})
	for _, version := range []schema.GroupVersion{corev1.SchemeGroupVersion, eventsv1.SchemeGroupVersion} {
		metav1.AddToGroupVersion(scheme, version)
		utilruntime.Must(scheme.SetVersionPriority(version))
	}
	return scheme
}

func coreTypes() []runtime.Object {
	return []runtime.Object{
		&corev1.Namespace{}, &corev1.NamespaceList{},
		&corev1.Secret{}, &corev1.SecretList{},
		&corev1.ConfigMap{}, &corev1.ConfigMapList{},
		&corev1.Event{}, &corev1.EventList{},
	}
}

func internal(group string) schema.GroupVersion {
	return schema.GroupVersion{Group: group, Version: runtime.APIVersionInternal}
}
