package builtin

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	metatable "k8s.io/apimachinery/pkg/api/meta/table"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// table is what kubectl get shows of a kind.
type table[T object] []column[T]

type column[T object] struct {
	name string
	cell func(T) string
	// format is "name" for the column that kubectl prefixes with the kind.
	format string
	// priority is 1 for a column that needs -o wide.
	priority int32
}

func nameColumn[T object](priority int32) column[T] {
	return column[T]{name: "Name", format: "name", priority: priority, cell: T.GetName}
}

func ageColumn[T object]() column[T] {
	return column[T]{name: "Age", cell: func(obj T) string {
		return metatable.ConvertToHumanReadableDateType(obj.GetCreationTimestamp())
	}}
}

func (t table[T]) ConvertToTable(_ context.Context, obj, options runtime.Object) (*metav1.Table, error) {
	out := &metav1.Table{}
	if opts, ok := options.(*metav1.TableOptions); !ok || opts == nil || !opts.NoHeaders {
		for _, c := range t {
			out.ColumnDefinitions = append(out.ColumnDefinitions,
				metav1.TableColumnDefinition{Name: c.name, Type: "string", Format: c.format, Priority: c.priority})
		}
	}
	addRow := func(item runtime.Object) error {
		row := metav1.TableRow{Object: runtime.RawExtension{Object: item}}
		for _, c := range t {
			row.Cells = append(row.Cells, c.cell(item.(T)))
		}
		out.Rows = append(out.Rows, row)
		return nil
	}
	if one, ok := obj.(T); ok {
		out.ResourceVersion = one.GetResourceVersion()
		return out, addRow(one)
	}
	list, err := meta.ListAccessor(obj)
	if err != nil {
		return nil, err
	}
	out.ResourceVersion, out.Continue, out.RemainingItemCount = list.GetResourceVersion(), list.GetContinue(), list.GetRemainingItemCount()
	return out, meta.EachListItem(obj, addRow)
}
