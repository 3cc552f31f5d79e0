package builtin

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

func namespaces() resource[*corev1.Namespace] {
	phase := func(ns *corev1.Namespace) string { return string(ns.Status.Phase) }
	return resource[*corev1.Namespace]{
		kind:       "Namespace",
		shortNames: []string{"ns"},
		empty:      &corev1.Namespace{},
		emptyList:  &corev1.NamespaceList{},
		defaults:   defaultNamespace,
		prepare:    prepareNamespace,
		validate:   validateNamespace,
		fields:     func(ns *corev1.Namespace) fields.Set { return fields.Set{"status.phase": phase(ns)} },
		columns: table[*corev1.Namespace]{
			nameColumn[*corev1.Namespace](0),
			{name: "Status", cell: phase},
			ageColumn[*corev1.Namespace](),
		},
	}
}

// defaultNamespace derives the status on every read, so that deleting takes one ordinary write.
func defaultNamespace(ns *corev1.Namespace) {
	ns.Status = corev1.NamespaceStatus{Phase: corev1.NamespaceActive}
	if ns.DeletionTimestamp != nil {
		ns.Status.Phase = corev1.NamespaceTerminating
	}
}

// prepareNamespace keeps a finalizer on the namespace, for the collector to remove once it is empty.
// Kubernetes keeps it in the spec, behind a subresource; in the metadata it needs no code of its own.
func prepareNamespace(ns, old *corev1.Namespace) {
	ns.Spec = corev1.NamespaceSpec{}
	metav1.SetMetaDataLabel(&ns.ObjectMeta, corev1.LabelMetadataName, ns.Name)
	const finalizer = string(corev1.FinalizerKubernetes)
	if (old == nil || old.DeletionTimestamp == nil) && !slices.Contains(ns.Finalizers, finalizer) {
		ns.Finalizers = append(ns.Finalizers, finalizer)
	}
}

func validateNamespace(ns, old *corev1.Namespace) field.ErrorList {
	if old != nil {
		return nil
	}
	problems := validation.IsDNS1123Label(ns.Name)
	if strings.Contains(ns.Name, "--") {
		problems = append(problems, `must not contain "--", which separates an app from its namespace in a host name; use single hyphens`)
	}
	return invalid(field.NewPath("metadata", "name"), ns.Name, problems)
}

func invalid(path *field.Path, value string, problems []string) (errs field.ErrorList) {
	for _, problem := range problems {
		errs = append(errs, field.Invalid(path, value, problem))
	}
	return errs
}
