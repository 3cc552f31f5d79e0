package builtin

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metatable "k8s.io/apimachinery/pkg/api/meta/table"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// The limits are those of Kubernetes, so that an Event accepted here is accepted on a cluster.
const (
	eventTTL             = time.Hour
	maxEventMessageBytes = 1024
	maxEventWordBytes    = 128
)

func events() resource[*corev1.Event] {
	return resource[*corev1.Event]{
		kind:       "Event",
		shortNames: []string{"ev"},
		empty:      &corev1.Event{},
		emptyList:  &corev1.EventList{},
		namespaced: true,
		ttl:        eventTTL,
		validate:   validateEvent,
		fields:     eventFields,
		columns: table[*corev1.Event]{
			{name: "Last Seen", cell: func(e *corev1.Event) string { return metatable.ConvertToHumanReadableDateType(lastSeen(e)) }},
			{name: "Type", cell: func(e *corev1.Event) string { return e.Type }},
			{name: "Reason", cell: func(e *corev1.Event) string { return e.Reason }},
			{name: "Object", cell: func(e *corev1.Event) string {
				return strings.ToLower(e.InvolvedObject.Kind) + "/" + e.InvolvedObject.Name
			}},
			{name: "Source", priority: 1, cell: eventSource},
			{name: "Message", cell: func(e *corev1.Event) string { return strings.TrimSpace(e.Message) }},
			{name: "Count", priority: 1, cell: eventCount},
			nameColumn[*corev1.Event](1),
		},
	}
}

func eventFields(e *corev1.Event) fields.Set {
	about := e.InvolvedObject
	return fields.Set{
		"involvedObject.apiVersion":      about.APIVersion,
		"involvedObject.kind":            about.Kind,
		"involvedObject.namespace":       about.Namespace,
		"involvedObject.name":            about.Name,
		"involvedObject.uid":             string(about.UID),
		"involvedObject.resourceVersion": about.ResourceVersion,
		"involvedObject.fieldPath":       about.FieldPath,
		"reason":                         e.Reason,
		"reportingComponent":             e.ReportingController,
		"source":                         eventSource(e),
		"type":                           e.Type,
	}
}

func eventSource(e *corev1.Event) string { return cmp.Or(e.Source.Component, e.ReportingController) }

func eventCount(e *corev1.Event) string {
	if e.Series != nil {
		return strconv.Itoa(int(e.Series.Count))
	}
	return strconv.Itoa(int(max(e.Count, 1)))
}

func lastSeen(e *corev1.Event) metav1.Time {
	if e.Series != nil {
		return metav1.Time(e.Series.LastObservedTime)
	}
	return cmp.Or(e.LastTimestamp, metav1.Time(e.EventTime), e.FirstTimestamp, e.CreationTimestamp)
}

func validateEvent(e, _ *corev1.Event) (errs field.ErrorList) {
	if ns := e.InvolvedObject.Namespace; ns != "" && ns != e.Namespace {
		errs = append(errs, field.Invalid(field.NewPath("involvedObject", "namespace"), ns, "must be the Event's namespace"))
	}
	if e.EventTime.IsZero() {
		return errs // the older form of Event has no other rules
	}
	errs = append(errs, invalid(field.NewPath("reportingComponent"), e.ReportingController, validation.IsQualifiedName(e.ReportingController))...)
	for _, word := range []struct{ name, value string }{
		{"reportingInstance", e.ReportingInstance}, {"action", e.Action}, {"reason", e.Reason},
	} {
		if word.value == "" {
			errs = append(errs, field.Required(field.NewPath(word.name), ""))
		} else if len(word.value) > maxEventWordBytes {
			errs = append(errs, field.TooLong(field.NewPath(word.name), "", maxEventWordBytes))
		}
	}
	if e.Type != corev1.EventTypeNormal && e.Type != corev1.EventTypeWarning {
		errs = append(errs, field.NotSupported(field.NewPath("type"), e.Type, []string{corev1.EventTypeNormal, corev1.EventTypeWarning}))
	}
	if len(e.Message) > maxEventMessageBytes {
		errs = append(errs, field.TooLong(field.NewPath("message"), "", maxEventMessageBytes))
	}
	return errs
}
