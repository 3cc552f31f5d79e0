package collector

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
)

// ownerIndex finds cached objects by [owner.String].
const ownerIndex = "collector.owner"

// owner is all that an owner reference claims. The UID alone would not do: a reference with a live
// object's UID and a wrong name would make that object look gone to its other dependents.
type owner struct {
	kind schema.GroupKind
	key  types.NamespacedName
	uid  types.UID
}

func (o owner) String() string {
	return o.kind.String() + "/" + o.key.String() + "/" + string(o.uid)
}

func asOwner(kind schema.GroupKind, obj metav1.Object) owner {
	return owner{kind, types.NamespacedName{Namespace: obj.GetNamespace(), Name: obj.GetName()}, obj.GetUID()}
}

// resolve returns false for an owner that cannot be looked up, which is then never taken to be gone.
func (s *store) resolve(dependent metav1.Object, ref metav1.OwnerReference) (owner, bool) {
	o := owner{schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).GroupKind(), types.NamespacedName{Name: ref.Name}, ref.UID}
	k, ok := s.kinds[o.kind]
	if k.namespaced {
		o.key.Namespace = dependent.GetNamespace()
	}
	return o, ok && (!k.namespaced || o.key.Namespace != "") && len(content.IsPathSegmentName(ref.Name)) == 0
}

func (s *store) ownersOf(dependent metav1.Object) (all []owner) {
	for _, ref := range dependent.GetOwnerReferences() {
		if o, ok := s.resolve(dependent, ref); ok {
			all = append(all, o)
		}
	}
	return all
}

// refersTo returns a test for the references of dependent that name o.
func (s *store) refersTo(dependent metav1.Object, o owner) func(metav1.OwnerReference) bool {
	return func(ref metav1.OwnerReference) bool {
		named, ok := s.resolve(dependent, ref)
		return ok && named == o
	}
}

// lookUpLive returns nil if the owner is gone, even if another object has its name.
func (s *store) lookUpLive(ctx context.Context, o owner) (*metav1.PartialObjectMetadata, error) {
	obj := &metav1.PartialObjectMetadata{}
	obj.SetGroupVersionKind(s.kinds[o.kind].GroupVersionKind)
	if err := s.live.Get(ctx, o.key, obj); err != nil || obj.UID != o.uid {
		return nil, client.IgnoreNotFound(err)
	}
	return obj, nil
}

// lookUpCached is like lookUpLive, but may be out of date.
func (s *store) lookUpCached(ctx context.Context, o owner) (*metav1.PartialObjectMetadata, error) {
	k := s.kinds[o.kind]
	obj := k.object.DeepCopyObject().(client.Object)
	if err := s.cache.Get(ctx, o.key, obj, client.UnsafeDisableDeepCopy); err != nil || obj.GetUID() != o.uid {
		return nil, client.IgnoreNotFound(err)
	}
	return k.metadata(obj), nil
}

func (s *store) dependentsCached(ctx context.Context, o owner) ([]*metav1.PartialObjectMetadata, error) {
	return s.listCached(ctx, o.key.Namespace, client.MatchingFields{ownerIndex: o.String()})
}

func (s *store) dependentsLive(ctx context.Context, o owner) ([]*metav1.PartialObjectMetadata, error) {
	all, err := s.listLive(ctx, o.key.Namespace)
	return slices.DeleteFunc(all, func(obj *metav1.PartialObjectMetadata) bool { return !slices.Contains(s.ownersOf(obj), o) }), err
}

// enqueueOwners queues the owners that a change to an object may concern, the object among them.
// At start every object counts as created, which finds what an earlier run left behind.
func (s *store) enqueueOwners(kind schema.GroupKind) handler.TypedEventHandler[client.Object, owner] {
	type queue = workqueue.TypedRateLimitingInterface[owner]
	enqueue := func(q queue, obj client.Object, deleted bool) {
		if deleted || obj.GetDeletionTimestamp() != nil {
			q.Add(asOwner(kind, obj))
		}
		for _, o := range s.ownersOf(obj) {
			q.Add(o)
		}
	}
	return handler.TypedFuncs[client.Object, owner]{
		CreateFunc: func(_ context.Context, e event.CreateEvent, q queue) { enqueue(q, e.Object, false) },
		DeleteFunc: func(_ context.Context, e event.DeleteEvent, q queue) { enqueue(q, e.Object, true) },
		UpdateFunc: func(_ context.Context, e event.UpdateEvent, q queue) {
			was, is := e.ObjectOld, e.ObjectNew
			replaced := was.GetUID() != is.GetUID() // how an informer reports a deletion that it missed
			if replaced || is.GetDeletionTimestamp() != nil || !equality.Semantic.DeepEqual(was.GetOwnerReferences(), is.GetOwnerReferences()) {
				enqueue(q, was, replaced)
				enqueue(q, is, false)
			}
		},
	}
}
