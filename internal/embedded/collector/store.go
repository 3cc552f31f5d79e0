package collector

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// pageSize bounds how many whole objects the server decodes at once for a live list.
const pageSize = 250

type kind struct {
	schema.GroupVersionKind
	namespaced bool
	// Prototypes, to be copied.
	object client.Object
	list   runtime.Object
}

func describe(c client.Client, obj client.Object) (k kind, err error) {
	k.object = obj
	if k.GroupVersionKind, err = c.GroupVersionKindFor(obj); err != nil {
		return k, err
	}
	if k.namespaced, err = c.IsObjectNamespaced(obj); err != nil {
		return k, err
	}
	k.list, err = c.Scheme().New(k.listKind())
	return k, err
}

func (k kind) listKind() schema.GroupVersionKind { return k.GroupVersion().WithKind(k.Kind + "List") }

// metadata copies what the collector needs of an object.
func (k kind) metadata(obj metav1.Object) *metav1.PartialObjectMetadata {
	m := meta.AsPartialObjectMetadata(obj).DeepCopy()
	m.SetGroupVersionKind(k.GroupVersionKind)
	return m
}

// store reads and writes the metadata of objects, whatever their kind.
type store struct {
	cache client.Reader
	live  client.Client
	kinds map[schema.GroupKind]kind
}

// listCached lists a namespace, or with "" every object, from the manager's informers.
func (s *store) listCached(ctx context.Context, namespace string, opts ...client.ListOption) ([]*metav1.PartialObjectMetadata, error) {
	return s.list(namespace, func(k kind) (client.ObjectList, error) {
		list := k.list.DeepCopyObject().(client.ObjectList)
		return list, s.cache.List(ctx, list, append(opts, client.InNamespace(namespace), client.UnsafeDisableDeepCopy)...)
	})
}

// listLive is like listCached, but misses nothing and reads everything.
func (s *store) listLive(ctx context.Context, namespace string) ([]*metav1.PartialObjectMetadata, error) {
	return s.list(namespace, func(k kind) (client.ObjectList, error) {
		all := &metav1.PartialObjectMetadataList{}
		for next := ""; ; {
			page := &metav1.PartialObjectMetadataList{}
			page.SetGroupVersionKind(k.listKind())
			if err := s.live.List(ctx, page, client.InNamespace(namespace), client.Limit(pageSize), client.Continue(next)); err != nil {
				return nil, err
			}
			all.Items = append(all.Items, page.Items...)
			if next = page.Continue; next == "" {
				return all, nil
			}
		}
	})
}

func (s *store) list(namespace string, read func(kind) (client.ObjectList, error)) (found []*metav1.PartialObjectMetadata, err error) {
	for _, k := range s.kinds {
		if namespace != "" && !k.namespaced {
			continue
		}
		list, err := read(k)
		if err == nil {
			err = meta.EachListItem(list, func(obj runtime.Object) error {
				found = append(found, k.metadata(obj.(metav1.Object)))
				return nil
			})
		}
		if err != nil {
			return nil, fmt.Errorf("list %s: %w", k.Kind, err)
		}
	}
	return found, nil
}

// patch applies change, unless the object has changed since it was read.
func (s *store) patch(ctx context.Context, obj *metav1.PartialObjectMetadata, change func()) error {
	patch := client.MergeFromWithOptions(obj.DeepCopy(), client.MergeFromWithOptimisticLock{})
	change()
	return client.IgnoreNotFound(s.live.Patch(ctx, obj, patch))
}

func (s *store) removeFinalizer(ctx context.Context, obj *metav1.PartialObjectMetadata, name string) error {
	return s.patch(ctx, obj, func() {
		obj.Finalizers = slices.DeleteFunc(obj.Finalizers, func(f string) bool { return f == name })
	})
}
