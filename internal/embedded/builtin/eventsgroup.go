package builtin

import (
	"errors"
	"strings"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	"k8s.io/apimachinery/pkg/conversion"
	"k8s.io/apimachinery/pkg/runtime"
)

// registerEventsGroup makes events.k8s.io/v1 a second spelling of the stored core/v1 Events.
func registerEventsGroup(scheme *runtime.Scheme) error {
	stored := events()
	return errors.Join(
		addConversion(scheme, toCoreEvent),
		addConversion(scheme, fromCoreEvent),
		addConversion(scheme, func(in *eventsv1.EventList) corev1.EventList {
			return corev1.EventList{ListMeta: in.ListMeta, Items: convertEach(in.Items, toCoreEvent)}
		}),
		addConversion(scheme, func(in *corev1.EventList) eventsv1.EventList {
			return eventsv1.EventList{ListMeta: in.ListMeta, Items: convertEach(in.Items, fromCoreEvent)}
		}),
		scheme.AddFieldLabelConversionFunc(eventsv1.SchemeGroupVersion.WithKind("Event"), func(label, value string) (string, string, error) {
			if rest, ok := strings.CutPrefix(label, "regarding."); ok {
				label = "involvedObject." + rest
			} else if label == "reportingController" {
				label = "reportingComponent"
			}
			return stored.checkSelector(label, value)
		}),
	)
}

func addConversion[In, Out any](scheme *runtime.Scheme, convert func(*In) Out) error {
	return scheme.AddConversionFunc((*In)(nil), (*Out)(nil), func(in, out any, _ conversion.Scope) error {
		*out.(*Out) = convert(in.(*In))
		return nil
	})
}

func convertEach[In, Out corev1.Event | eventsv1.Event](in []In, convert func(*In) Out) []Out {
	out := make([]Out, len(in))
	for i := range in {
		out[i] = convert(&in[i])
	}
	return out
}

func toCoreEvent(e *eventsv1.Event) corev1.Event {
	return corev1.Event{
		ObjectMeta:          e.ObjectMeta,
		InvolvedObject:      e.Regarding,
		Related:             e.Related,
		Type:                e.Type,
		Action:              e.Action,
		Reason:              e.Reason,
		Message:             e.Note,
		EventTime:           e.EventTime,
		Series:              (*corev1.EventSeries)(e.Series),
		ReportingController: e.ReportingController,
		ReportingInstance:   e.ReportingInstance,
		Source:              e.DeprecatedSource,
		FirstTimestamp:      e.DeprecatedFirstTimestamp,
		LastTimestamp:       e.DeprecatedLastTimestamp,
		Count:               e.DeprecatedCount,
	}
}

func fromCoreEvent(e *corev1.Event) eventsv1.Event {
	return eventsv1.Event{
		ObjectMeta:               e.ObjectMeta,
		Regarding:                e.InvolvedObject,
		Related:                  e.Related,
		Type:                     e.Type,
		Action:                   e.Action,
		Reason:                   e.Reason,
		Note:                     e.Message,
		EventTime:                e.EventTime,
		Series:                   (*eventsv1.EventSeries)(e.Series),
		ReportingController:      e.ReportingController,
		ReportingInstance:        e.ReportingInstance,
		DeprecatedSource:         e.Source,
		DeprecatedFirstTimestamp: e.FirstTimestamp,
		DeprecatedLastTimestamp:  e.LastTimestamp,
		DeprecatedCount:          e.Count,
	}
}
