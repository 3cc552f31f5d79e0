package builtin

import (
	"context"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/registry/generic"
	"k8s.io/apiserver/pkg/registry/generic/registry"
	"k8s.io/apiserver/pkg/storage/names"

	"davit.dev/davit/internal/embedded/etcd"
)

type object interface {
	runtime.Object
	metav1.Object
}

// resource is what sets one built-in kind apart. Its functions may be nil, except validate.
type resource[T object] struct {
	kind       string
	shortNames []string
	empty      T
	emptyList  runtime.Object
	namespaced bool
	// ttl, if set, is how long an object outlives its last write. Such objects own nothing.
	ttl     time.Duration
	columns table[T]

	// defaults runs on every object that is decoded, from a request or from storage.
	defaults func(T)
	// prepare sets what the server owns. Here and in validate, old is nil on creation.
	prepare  func(obj, old T)
	validate func(obj, old T) field.ErrorList
	// fields returns what field selectors can match, besides the name and namespace.
	fields func(T) fields.Set
}

func (r resource[T]) register(scheme *runtime.Scheme) error {
	if r.defaults != nil {
		scheme.AddTypeDefaultingFunc(r.empty, func(obj any) { r.defaults(obj.(T)) })
	}
	return scheme.AddFieldLabelConversionFunc(corev1.SchemeGroupVersion.WithKind(r.kind), r.checkSelector)
}

func (r resource[T]) checkSelector(label, value string) (string, string, error) {
	if !r.selectable(r.empty).Has(label) {
		return "", "", fmt.Errorf("field label not supported: %s", label)
	}
	return label, value, nil
}

func (r resource[T]) selectable(obj T) fields.Set {
	set := fields.Set{}
	if r.fields != nil {
		set = r.fields(obj)
	}
	set["metadata.name"], set["metadata.namespace"] = obj.GetName(), obj.GetNamespace()
	return set
}

func (r resource[T]) open(scheme *runtime.Scheme, storage etcd.Storage) (*store, error) {
	singular := strings.ToLower(r.kind)
	rules := strategy[T]{ObjectTyper: scheme, NameGenerator: names.SimpleNameGenerator, resource: r}
	s := &registry.Store{
		NewFunc:                   r.empty.DeepCopyObject,
		NewListFunc:               r.emptyList.DeepCopyObject,
		DefaultQualifiedResource:  corev1.Resource(singular + "s"),
		SingularQualifiedResource: corev1.Resource(singular),
		CreateStrategy:            rules,
		UpdateStrategy:            rules,
		DeleteStrategy:            rules,
		TableConvertor:            r.columns,
	}
	if r.ttl > 0 {
		s.TTLFunc = func(runtime.Object, uint64, bool) (uint64, error) { return uint64(r.ttl.Seconds()), nil }
	}
	storage.Cascade = r.ttl == 0
	err := s.CompleteWithOptions(&generic.StoreOptions{
		RESTOptions: storage,
		AttrFunc: func(obj runtime.Object) (labels.Set, fields.Set, error) {
			return obj.(T).GetLabels(), r.selectable(obj.(T)), nil
		},
	})
	if err != nil {
		return nil, fmt.Errorf("open the storage of %ss: %w", r.kind, err)
	}
	return &store{Store: s, shortNames: r.shortNames}, nil
}

type store struct {
	*registry.Store
	shortNames []string
}

func (s *store) ShortNames() []string { return s.shortNames }

// strategy presents a resource as the create, update and delete strategy of a store.
type strategy[T object] struct {
	runtime.ObjectTyper
	names.NameGenerator
	resource[T]
}

func (s strategy[T]) NamespaceScoped() bool                       { return s.namespaced }
func (strategy[T]) AllowCreateOnUpdate(context.Context) bool      { return false }
func (strategy[T]) AllowUnconditionalUpdate(context.Context) bool { return true }
func (strategy[T]) Canonicalize(runtime.Object)                   {}

func (strategy[T]) WarningsOnCreate(context.Context, runtime.Object) []string        { return nil }
func (strategy[T]) WarningsOnUpdate(_ context.Context, _, _ runtime.Object) []string { return nil }

func (s strategy[T]) PrepareForCreate(ctx context.Context, obj runtime.Object) {
	s.PrepareForUpdate(ctx, obj, nil)
}

func (s strategy[T]) PrepareForUpdate(_ context.Context, obj, old runtime.Object) {
	if s.prepare != nil {
		was, _ := old.(T)
		s.prepare(obj.(T), was)
	}
}

func (s strategy[T]) Validate(ctx context.Context, obj runtime.Object) field.ErrorList {
	return s.ValidateUpdate(ctx, obj, nil)
}

func (s strategy[T]) ValidateUpdate(_ context.Context, obj, old runtime.Object) field.ErrorList {
	was, _ := old.(T)
	errs := validation.ValidateObjectMetaAccessor(obj.(T), s.namespaced, validation.NameIsDNSSubdomain, field.NewPath("metadata"))
	return append(errs, s.validate(obj.(T), was)...)
}
